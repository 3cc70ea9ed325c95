package ansiblecfg

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"rdmarun/internal/text/source"
)

const (
	fileName   = "ansible.cfg"
	systemFile = "/etc/ansible/" + fileName
)

// find returns the first file in Ansible's order of search, or "".
func find(problems *source.Problems) string {
	if path := os.Getenv("ANSIBLE_CONFIG"); path != "" {
		path = expand(path)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, fileName)
		}
		if exists(path) {
			return path
		}
		problems.Warnf(source.Position{}, "ANSIBLE_CONFIG names %s, which does not exist", path)
	}
	if info, err := os.Stat("."); err == nil && exists(fileName) {
		if info.Mode()&0o002 == 0 {
			return fileName
		}
		problems.WarnWithHint(source.Whole(fileName), "chmod o-w the folder, or name the file in ANSIBLE_CONFIG", "this is not read, because anyone may write to this folder")
	}
	for _, path := range []string{expand("~/.ansible.cfg"), systemFile} {
		if exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// entry is a key and its value, from the file or the environment.
type entry struct {
	// name is section.key, or the name of a variable.
	name, text string
	at         source.Position
	// dir is what a relative path starts from; "" is the working folder.
	dir string
}

// inheritedSection gives its keys to every other section of the file.
const inheritedSection = "DEFAULT"

var (
	sectionForm   = regexp.MustCompile(`^\[(.+)\]`)
	keyForm       = regexp.MustCompile(`^([^=:]*[^=:\s])\s*[=:]\s*(.*)$`)
	inlineComment = regexp.MustCompile(`(^|\s);.*`)
)

// parse reads the dialect of Python's configparser.
func parse(file *source.File, problems *source.Problems) (entries []entry) {
	if problem, found := source.NotText(file); found {
		*problems = append(*problems, problem)
		return nil
	}
	var sections []string
	section, indentation := "", -1 // that of the last key, while its value may go on
	lines := map[string]int{}
	for i, whole := range strings.Split(file.Text, "\n") {
		at := source.Position{File: file, Line: i + 1}
		line := strings.TrimSpace(inlineComment.ReplaceAllString(whole, ""))
		header, pair, depth := sectionForm.FindStringSubmatch(line), keyForm.FindStringSubmatch(line), strings.Index(whole, line)
		switch {
		case line == "" || line[0] == '#':
		case indentation >= 0 && depth > indentation:
			entries[len(entries)-1].text += "\n" + line
		case header != nil:
			section, indentation = header[1], -1
			sections = append(sections, section)
		case pair == nil:
			problems.Addf(at, "each line must be a [section] or key = value")
		case section == "":
			problems.AddWithHint(at, "most belong under [defaults]", "this key is in no section")
		default:
			name := section + "." + strings.ToLower(pair[1])
			if first, repeated := lines[name]; repeated {
				problems.Addf(at, "the key %s is repeated: it is on line %d too", pair[1], first)
			}
			lines[name], indentation = at.Line, depth
			entries = append(entries, entry{name: name, text: pair[2], at: at, dir: filepath.Dir(file.Path)})
		}
	}
	for _, e := range entries {
		key, inherited := strings.CutPrefix(e.name, inheritedSection+".")
		for _, section := range sections {
			if e.name = section + "." + key; inherited && lines[e.name] == 0 && isKnown(e.name) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

var variableForm = regexp.MustCompile(`\$(\w+|\{\w+\})`)

// expand replaces ~, the variables that are set, and {{CWD}}.
func expand(path string) string {
	path = variableForm.ReplaceAllStringFunc(path, func(written string) string {
		return cmp.Or(os.Getenv(strings.Trim(written, "${}")), written)
	})
	path = source.ExpandHome(path)
	if cwd, err := os.Getwd(); err == nil {
		path = strings.ReplaceAll(path, "{{CWD}}", cwd)
	}
	return path
}
