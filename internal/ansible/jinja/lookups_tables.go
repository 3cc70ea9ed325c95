package jinja

import (
	"regexp"
	"strings"
	"sync"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/lists"
)

// readTable returns the text of a lookup's file.
func (e *evaluator) readTable(given settings, defaultFile string) string {
	text := python.Must(e.read("files", given.text("file", defaultFile))).Text
	switch encoding := given.text("encoding", "utf-8"); strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(encoding)) {
	case "utf8", "utf8sig", "ascii":
		return text
	case "latin1", "iso88591":
		return string(lists.Map([]byte(text), func(b byte) rune { return rune(b) }))
	default:
		panic(python.Failf("the encoding %q is not supported, only utf-8 and latin-1", encoding))
	}
}

// recentTables keeps a few parsed files, since every host may look up its own row.
var recentTables struct {
	sync.Mutex
	kept [8]table
	next int
}

type table struct {
	how, parsed any
	text        string
}

// parsedTable returns what parse makes of a text that is read in one way. The result is shared.
func parsedTable[T any](how any, text string, parse func(text string) T) T {
	recent := &recentTables
	recent.Lock()
	defer recent.Unlock()
	for _, t := range &recent.kept {
		if t.how == how && t.text == text {
			return t.parsed.(T)
		}
	}
	parsed := parse(text)
	recent.kept[recent.next], recent.next = table{how, parsed, text}, (recent.next+1)%len(recent.kept)
	return parsed
}

// csvReading is a way to read a file.
type csvReading struct {
	delimiter rune
	keyColumn int
}

// csvIndex has the first row of each key, up to the first row that lacks the key column. keyless is set if one does.
type csvIndex struct {
	rows    map[string][]string
	keyless bool
}

func (r csvReading) index(text string) csvIndex {
	index := csvIndex{rows: map[string][]string{}}
	for _, row := range csvRows(text, r.delimiter) {
		if !hasColumn(row, r.keyColumn) {
			index.keyless = true
			break
		}
		if key := cell(row, r.keyColumn); index.rows[key] == nil {
			index.rows[key] = row
		}
	}
	return index
}

func hasColumn(row []string, column int) bool { return -len(row) <= column && column < len(row) }

func cell(row []string, column int) string {
	if !hasColumn(row, column) {
		panic(noColumn(column))
	}
	return row[(column+len(row))%len(row)]
}

func noColumn(column int) *python.Failure {
	return python.Failf("a row has no column %d; the first is 0", column)
}

func lookUpCSV(e *evaluator, c *builtin.Call) (found []any) {
	for _, term := range c.Rest() {
		key, given := readTerm(python.String(term), c)
		delimiter := []rune(strings.NewReplacer("TAB", "\t", `\t`, "\t").Replace(given.text("delimiter", "TAB")))
		if len(delimiter) != 1 {
			panic(python.Failf("the delimiter must be one character, or TAB"))
		}
		text := e.readTable(given, "ansible.csv")
		how := csvReading{delimiter[0], given.number("keycol", 0)}
		switch index := parsedTable(how, text, how.index); {
		case index.rows[key] != nil:
			found = append(found, cell(index.rows[key], given.number("col", 1)))
		case index.keyless:
			panic(noColumn(how.keyColumn))
		case given.has("default"):
			found = append(found, given.text("default", ""))
		}
	}
	return found
}

// csvRows reads as Python does. encoding/csv would take text after a closing quote
// to be still quoted, and so swallow the rows that follow.
func csvRows(text string, delimiter rune) (rows [][]string) {
	var row []string
	var field strings.Builder
	started, quoted, justClosed := false, false, false
	for _, r := range text + "\n" {
		closed := justClosed
		switch justClosed = false; {
		case quoted && r == '"':
			quoted, justClosed = false, true
		case quoted:
			field.WriteRune(r)
		case r == '"' && closed:
			quoted = true
			field.WriteRune(r)
		case r == '"' && !started:
			started, quoted = true, true
		case r != delimiter && r != '\n' && r != '\r':
			started = true
			field.WriteRune(r)
		case r == delimiter || started || row != nil:
			row, started = append(row, field.String()), false
			if field.Reset(); r != delimiter {
				rows, row = append(rows, row), nil
			}
		}
	}
	if quoted {
		panic(python.Failf("a quote in the file is never closed"))
	}
	return rows
}

func lookUpINI(e *evaluator, c *builtin.Call) (found []any) {
	for _, term := range c.Rest() {
		key, given := readTerm(python.String(term), c)
		text, name := e.readTable(given, "ansible.ini"), given.text("section", "global")
		if given.text("type", "ini") == "properties" {
			text, name = "[properties]\n"+text, "properties"
		}
		how := iniReading{name: name, keepCase: given.flag("case_sensitive", false), raw: !given.flag("interpolation", true)}
		how.bareKeys = given.flag("allow_no_value", given.flag("allow_none", false))
		section := parsedTable(how, text, how.section)
		switch {
		case given.flag("re", false):
			pattern := python.Compile(key, python.PatternOptions{Anchor: python.AtStart})
			for _, known := range section.entries.Keys() {
				if len(pattern.Find(python.String(known), 1)) > 0 && builtin.Member(section.entries, python.String(known)) != nil {
					found = append(found, section.get(python.String(known), 0))
				}
			}
		case section.entries.Has(section.fold(key)):
			if builtin.Member(section.entries, section.fold(key)) != nil {
				found = append(found, section.get(key, 0))
			}
		default:
			found = append(found, given.text("default", ""))
		}
	}
	return found
}

// iniReading is a way to read one section of a file.
type iniReading struct {
	name                    string
	keepCase, raw, bareKeys bool
}

// iniSection is one section as Python's configparser reads it.
type iniSection struct {
	iniReading
	entries *python.Map
}

func (r iniReading) section(text string) iniSection {
	section := iniSection{r, python.NewMap()}
	section.read(text, "DEFAULT")
	if !section.read(text, r.name) {
		panic(python.Failf("the file has no section %q", r.name))
	}
	return section
}

func (s iniSection) fold(key string) string {
	if s.keepCase {
		return key
	}
	return strings.ToLower(key)
}

// read adds the entries of the section of a name, and reports whether there is one.
func (s iniSection) read(text, name string) (found bool) {
	inside, key, keyIndent := false, "", 0
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		indent := strings.Index(line, content)
		switch {
		case content == "" || content[0] == '#' || content[0] == ';':
		case key != "" && indent > keyIndent:
			s.entries.Set(key, python.Text(builtin.Member(s.entries, key))+"\n"+content)
		case content[0] == '[':
			inside, key = strings.HasPrefix(content, "["+name+"]"), ""
			found = found || inside
		case inside:
			split := strings.IndexAny(content, "=:")
			if split < 0 && s.bareKeys {
				key = ""
				s.entries.Set(s.fold(content), nil)
				continue
			}
			if split < 0 {
				panic(python.Failf("a line of the section %q has no =", name))
			}
			key, keyIndent = s.fold(strings.TrimSpace(content[:split])), indent
			s.entries.Set(key, strings.TrimSpace(content[split+1:]))
		}
	}
	return found
}

var iniReference = regexp.MustCompile(`%(%|\([^)]+\)s)?`)

// maxINIDepth is configparser's own limit.
const maxINIDepth = 10

func (s iniSection) get(key string, depth int) string {
	text, ok := s.entries.Get(s.fold(key))
	if !ok || depth > maxINIDepth {
		panic(python.Failf("%%(%s)s names no key, or refers to itself", key))
	}
	if s.raw {
		return python.String(text)
	}
	size := 0
	return iniReference.ReplaceAllStringFunc(python.String(text), func(reference string) string {
		switch reference {
		case "%":
			panic(python.Failf("the value of %q has a lone %%", key).Hinting("write %%, or give interpolation=false"))
		case "%%":
			return "%"
		}
		expanded := s.get(reference[2:len(reference)-2], depth+1)
		size += len(expanded)
		python.LimitText(size)
		return expanded
	})
}
