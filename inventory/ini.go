package inventory

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/lists"
	"rdmarun/internal/memory"
	"rdmarun/internal/text/source"
)

var (
	sectionForm = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	// bracketsAlone is a line that can only be meant as a section.
	bracketsAlone = regexp.MustCompile(`^\[([^\[\]]*|.*\]\s*([#;].*)?)$`)
	childForm     = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
)

const (
	mostProblems = 1000
	// bytesPerByte is about what the words, hosts and variables of a line take.
	bytesPerByte = 40
)

// iniReader reads an INI inventory. A plain list of hosts is one with no sections.
type iniReader struct {
	*loader
	// section and kind come from the last [section:kind]. After a bad one, section is nil.
	section *group
	kind    string
	// assigned holds the line of each variable of the section or host being read.
	assigned map[string]int
	// awaited holds the uses of groups that have no section of their own yet.
	awaited map[string][]groupUse
}

// groupUse is a mention of a group as a child of parent or, without one, in [group:vars].
type groupUse struct {
	parent *group
	at     source.Position
}

func (l *loader) readINI(file *source.File) {
	if problem, found := source.NotText(file); found {
		l.problems = append(l.problems, problem)
		return
	}
	r := iniReader{loader: l, section: l.group(ungroupedGroup), awaited: map[string][]groupUse{}}
	number, before := 0, len(l.problems)
	for whole := range strings.Lines(file.Text) {
		number++
		if err := memory.Check(bytesPerByte * len(whole)); err != nil {
			l.problems.Add(source.Whole(file.Path), err)
			return
		}
		// A log or a table, given by mistake, has a mistake on each of millions of lines.
		if len(l.problems)-before >= mostProblems {
			if before = len(l.problems); l.problems[before-mostProblems:].Err() != nil {
				l.problems.Addf(source.Position{File: file, Line: number}, "the rest of the file is not read, after %d problems", mostProblems)
				return
			}
		}
		line := strings.TrimSpace(whole)
		if line != "" && line[0] != '#' && line[0] != ';' {
			indent := utf8.RuneCountInString(whole) - utf8.RuneCountInString(strings.TrimLeftFunc(whole, unicode.IsSpace))
			r.readLine(line, source.Position{File: file, Line: number, Column: indent + 1})
		}
	}
	declared := slices.DeleteFunc(lists.Map(l.groupOrder, func(g *group) string { return g.name }), func(name string) bool { return r.awaited[name] != nil })
	for _, name := range slices.Sorted(maps.Keys(r.awaited)) {
		hint := source.Suggest(name, declared)
		if l.hosts[name] != nil {
			hint = "it is a host: its variables go on its own line, and a group's hosts under [GROUP]"
		}
		l.problems.AddWithHint(r.awaited[name][0].at, hint, "there is no group %q: it needs a section [%s] or [%s:children]", name, name, name)
	}
}

func (r *iniReader) readLine(line string, at source.Position) {
	switch parts := sectionForm.FindStringSubmatch(line); {
	case parts != nil:
		r.startSection(parts[1], parts[2], at)
	case bracketsAlone.MatchString(line):
		r.section = nil
		r.problems.AddWithHint(at, "write [NAME], [NAME:vars] or [NAME:children], with no spaces; a comment after it starts with #", "this is not a valid section")
	case r.section == nil:
	case r.kind == "vars":
		r.readGroupVariable(line, at)
	case r.kind == "children":
		r.readChild(line, at)
	default:
		r.readHost(line, at)
	}
}

func (r *iniReader) startSection(name, kind string, at source.Position) {
	if kinds := []string{"vars", "children", "hosts"}; kind != "" && !slices.Contains(kinds, kind) {
		r.section = nil
		r.problems.AddWithHint(at, source.Suggest(kind, kinds), "a section may end in :vars or :children, not in :%s", kind)
		return
	}
	if kind == "vars" && r.groups[name] == nil {
		r.awaited[name] = append(r.awaited[name], groupUse{at: at})
	}
	r.section, r.kind, r.assigned = r.group(name), kind, map[string]int{}
	if kind == "vars" {
		return
	}
	for _, use := range r.awaited[name] {
		if use.parent != nil {
			r.adopt(use.parent, r.section, use.at)
		}
	}
	delete(r.awaited, name)
}

func (r *iniReader) readChild(line string, at source.Position) {
	switch parts := childForm.FindStringSubmatch(line); {
	case parts == nil:
		r.problems.AddWithHint(at, "hosts go under ["+r.section.name+"]", "each line under [%s:children] must be the name of one group", r.section.name)
	case r.groups[parts[1]] == nil:
		r.awaited[parts[1]] = append(r.awaited[parts[1]], groupUse{r.section, at})
	default:
		r.adopt(r.section, r.groups[parts[1]], at)
	}
}

func (r *iniReader) readGroupVariable(line string, at source.Position) {
	name, text, ok := strings.Cut(line, "=")
	if !ok || name == "" {
		r.problems.Addf(at, "each line under [%s:vars] must be name=value", r.section.name)
		return
	}
	name, text = strings.TrimSpace(name), strings.TrimSpace(text)
	nameAt := at
	at.Column += utf8.RuneCountInString(line[:len(line)-len(text)])
	v := r.variable(name, text, at)
	if v == any(text) && (strings.Contains(text, " #") || strings.Contains(text, " ;")) {
		r.problems.WarnWithHint(at, "put the value in quotes, or a comment on a line of its own", "what looks like a comment is part of the value of %s", name)
	}
	r.setGroupVariable(r.section, name, v, nameAt, at)
}

func (r *iniReader) readHost(line string, at source.Position) {
	words, ok := r.split(line, at)
	if !ok {
		return
	}
	vars := value.NewDict()
	r.assigned = map[string]int{}
	for _, word := range words[1:] {
		name, text, ok := strings.Cut(word.text, "=")
		if !ok || name == "" {
			r.problems.AddWithHint(word.at, strayWordHint(line, word.text), "after the host, each word must be name=value")
			return
		}
		nameAt := word.at
		word.at.Column += utf8.RuneCountInString(name) + 1
		r.set(vars, name, r.variable(name, text, word.at), nameAt, word.at)
	}
	switch {
	case strings.HasSuffix(words[0].text, ":") && !isIPv6(words[0].text):
		r.problems.AddWithHint(at, "a file is either INI or YAML", "in an INI inventory, no colon follows a host")
	case strings.Contains(words[0].text, "="):
		r.problems.AddWithHint(at, "a variable goes after its host, or under [GROUP:vars]", "this line must start with a host")
	default:
		r.addHosts(r.section, words[0].text, vars, at)
	}
}

func strayWordHint(line, word string) string {
	switch {
	case strings.ContainsAny(line, source.CurlyQuotes):
		return `a curly quote does not quote: use a straight one, " or '`
	case strings.Contains(line, "={{"):
		return `put a template in quotes: name="{{ value }}"`
	case strings.HasPrefix(word, ";"):
		return "a comment after a host starts with #"
	case strings.HasPrefix(word, "=") || strings.Contains(line, word+" ="):
		return "no space may stand around ="
	}
	return "put a value that holds a space in quotes, and each host on a line of its own"
}

// variable types a value, and warns of the usual slips.
func (r *iniReader) variable(name, text string, at source.Position) any {
	if line, repeated := r.assigned[name]; repeated {
		r.problems.Warnf(at, "the variable %q is repeated: this value replaces the one on line %d", name, line)
	}
	r.assigned[name] = at.Line
	v := iniValue(text, at)
	if yamlfile.LooksLikeVersion(text) {
		r.problems.WarnWithHint(at, `if it is a version, write "'VERSION'" after a host, and "VERSION" under :vars`, "%s is read as the number %s", text, value.Text(v))
	}
	if first, _ := utf8.DecodeRuneInString(text); strings.ContainsRune(source.CurlyQuotes, first) {
		r.problems.WarnWithHint(at, `use a straight quote, " or '`, "this is a curly quote, which is taken for ordinary text")
	}
	if at.File.Secret {
		r.origin.Vault.Secrets().AddNested(v)
	}
	return v
}

type word struct {
	text string
	at   source.Position
}

// split cuts a host's line into words as a shell would, except that # starts a comment even within a word.
func (r *iniReader) split(line string, at source.Position) (words []word, ok bool) {
	var text strings.Builder
	var quote rune
	start, escaped := 0, false
	end := func() {
		if start > 0 {
			words = append(words, word{text.String(), source.Position{File: at.File, Line: at.Line, Column: start}})
		}
		text.Reset()
		start = 0
	}
	here := at
	for i, c := range []rune(line) {
		here.Column = at.Column + i
		switch plain := quote == 0 && !escaped; {
		case plain && c == '#':
			if start > 0 {
				r.problems.WarnWithHint(here, "if it is part of the value, put that in quotes", "this # starts a comment")
			}
			end()
			return words, true
		case plain && (c == ' ' || c == '\t'):
			end()
			continue
		case plain && unicode.IsSpace(c):
			r.problems.AddWithHint(here, "it usually comes from a web page: type the space again", "this is a no-break or other special space (%U), which does not part words", c)
			return nil, false
		case escaped:
			if escaped = false; quote != 0 && c != quote && c != '\\' {
				text.WriteByte('\\')
			}
			text.WriteRune(c)
		case c == '\\' && quote != '\'':
			escaped = true
		case c == quote:
			quote = 0
		case plain && (c == '"' || c == '\''):
			quote = c
		default:
			text.WriteRune(c)
		}
		if start == 0 {
			start = here.Column
		}
	}
	switch end(); {
	case quote != 0:
		r.problems.Addf(words[len(words)-1].at, "a quote opened in this word is never closed")
	case escaped:
		r.problems.AddWithHint(here, "a host and its variables must be on one line", "a line cannot end in a backslash")
	}
	return words, quote == 0 && !escaped
}
