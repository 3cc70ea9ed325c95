package files

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
)

type iniArgs struct {
	Path          string   `arg:"path,required" aliases:"dest" doc:"The file to edit."`
	Section       string   `arg:"section" doc:"The section. Without it, the option stands before the first."`
	Option        string   `arg:"option" doc:"The option. Without it, the task adds or removes the whole section."`
	Value         *string  `arg:"value" doc:"Its value."`
	Values        []string `arg:"values" doc:"Several values, each on a line of its own."`
	State         string   `arg:"state" default:"present" choices:"present,absent" doc:"Whether it should be in the file."`
	Exclusive     bool     `arg:"exclusive" default:"true" doc:"Remove the option's other values. With state absent, remove all of them."`
	NoExtraSpaces bool     `arg:"no_extra_spaces" doc:"Write no spaces around =."`
	IgnoreSpaces  bool     `arg:"ignore_spaces" doc:"Leave a line that differs only in the spaces around =."`
	AllowNoValue  bool     `arg:"allow_no_value" doc:"Allow an option without = and a value."`
	Inactive      bool     `arg:"modify_inactive_option" default:"true" doc:"Put the option in the place of a line that has it commented out."`
	Create        bool     `arg:"create" default:"true" doc:"Create the file and its folders if they are missing."`
	Follow        bool     `arg:"follow" doc:"Either way, a symbolic link is followed."`
	Backup        bool     `arg:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
	hostfile.Attributes
}

func (a iniArgs) values() []string {
	if a.Value != nil {
		return []string{*a.Value}
	}
	return lists.Distinct(a.Values)
}

func (a iniArgs) Validate() error {
	switch {
	case a.Value != nil && a.Values != nil:
		return errors.New("give value or values, not both")
	case a.State == "present" && a.Option != "" && len(a.values()) == 0 && !a.AllowNoValue:
		return errors.New("an option needs value, values or allow_no_value")
	case strings.ContainsAny(a.Section+a.Option, "\r\n"):
		return errors.New("section and option cannot hold a line break")
	case slices.ContainsFunc(a.values(), func(text string) bool { return strings.ContainsAny(bare(text), "\r\n") }):
		return errors.New("a value cannot hold a line break, or each run would add its lines again: use blockinfile")
	}
	return a.RefusePreserve()
}

func iniModule() *module.Module {
	return module.New(module.Info{
		Name:     "ini_file",
		Overlaps: true,
		Summary:  "Set or remove an option in an INI file.",
		Details:  "Comments and the other lines are kept. The file is replaced as by copy. It returns path, msg, backup_file and the file's attributes.",
		Example: `- ini_file:
    path: /etc/dnf/dnf.conf
    section: main
    option: exclude
    value: kernel*`,
		Unsupported: hostfile.Unsupported("section_has_values"),
	}, func(ctx context.Context, host *module.Host, args iniArgs) (module.Plan, error) {
		common := editArgs{Path: args.Path, State: args.State, Create: args.Create, Attributes: args.Attributes, Safeguards: hostfile.Safeguards{Backup: args.Backup}}
		return edit{editArgs: common, backupName: "backup_file", change: args.change, describesFile: true, ifMissing: createHint}.plan(ctx, host)
	})
}

var iniHeading = regexp.MustCompile("^\uFEFF?" + `\s*\[\s*(.*?)\s*\]\s*(?:[#;].*)?$`)

// body returns the range of the section's lines after its heading, or -1.
func (a iniArgs) body(doc *document) (from, to int) {
	if a.Section != "" {
		from = -1
	}
	for i, line := range doc.lines {
		switch heading := iniHeading.FindStringSubmatch(bare(line)); {
		case heading == nil:
		case from >= 0:
			return from, i
		case heading[1] == strings.TrimSpace(a.Section):
			from = i + 1
		}
	}
	return from, len(doc.lines)
}

// iniLine is a line that has the option.
type iniLine struct {
	at               int
	value            string
	inactive, valued bool
}

func (a iniArgs) optionLines(doc *document, from, to int) []iniLine {
	option := regexp.MustCompile("^\uFEFF?" + `[ \t]*([#;]?)[ \t]*` + regexp.QuoteMeta(strings.ToValidUTF8(a.Option, "")) + `[ \t]*(?:(=)[ \t]*(.*))?$`)
	var found []iniLine
	for i := from; i < to; i++ {
		if match := option.FindStringSubmatch(bare(doc.lines[i])); match != nil && (match[1] == "" || a.Inactive && a.State == "present") {
			found = append(found, iniLine{i, match[3], match[1] != "", match[2] != ""})
		}
	}
	return found
}

// wanted returns the option's lines, without their ends.
func (a iniArgs) wanted() []string {
	if a.Option == "" {
		return nil
	}
	if len(a.values()) == 0 {
		return []string{a.Option}
	}
	return lists.Map(a.values(), a.assignment)
}

func (a iniArgs) assignment(text string) string {
	if a.NoExtraSpaces {
		return a.Option + "=" + bare(text)
	}
	return a.Option + " = " + bare(text)
}

func (a iniArgs) change(doc *document, result *module.Result) (string, error) {
	result.Set("msg", "OK")
	doc.insert(len(doc.lines)) // ends the last line, which Ansible counts as a change
	from, to := a.body(doc)
	switch {
	case a.State == "absent" && (from < 0 || len(a.optionLines(doc, from, to)) == 0 && a.Option != ""):
		return "", nil
	case from < 0:
		if !doc.existed {
			doc.insert(0, "")
		}
		doc.insert(len(doc.lines), append([]string{"[" + a.Section + "]"}, a.wanted()...)...)
		if a.Option == "" {
			return "only section added", nil
		}
		return "section and option added", nil
	case a.Option == "" && a.State == "absent" && a.Section != "":
		doc.lines = slices.Delete(doc.lines, from-1, to)
		return "section removed", nil
	case a.Option == "":
		return "", nil
	case a.State == "absent":
		for _, line := range slices.Backward(a.optionLines(doc, from, to)) {
			if a.Exclusive || slices.Contains(a.values(), line.value) {
				doc.lines = slices.Delete(doc.lines, line.at, line.at+1)
			}
		}
		return "option changed", nil
	}
	return a.set(doc, from, to), nil
}

func (a iniArgs) set(doc *document, from, to int) string {
	missing, before := a.wanted(), doc.text()
	var others []iniLine
	lines := a.optionLines(doc, from, to)
	// A line that is in force goes before one that is commented out.
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(lines, func(x, y iniLine) int { return rank[x.inactive] - rank[y.inactive] })
	for _, line := range lines {
		text := a.Option
		if line.valued {
			text = a.assignment(line.value)
		}
		i := slices.Index(missing, text)
		if i < 0 {
			others = append(others, line)
			continue
		}
		if missing = slices.Delete(missing, i, i+1); bare(doc.lines[line.at]) != text && (line.inactive || !a.IgnoreSpaces) {
			doc.lines[line.at] = text + doc.lineEnd
		}
	}
	if a.Exclusive && !a.AllowNoValue {
		for _, line := range others {
			if doc.lines[line.at] = ""; len(missing) > 0 {
				doc.lines[line.at], missing = missing[0]+doc.lineEnd, missing[1:]
			}
		}
	}
	switch {
	case doc.text() == before && len(missing) == 0:
		return ""
	case len(missing) == 0:
		return "option changed"
	}
	for to > from && isRemark(doc.lines[to-1]) {
		to--
	}
	doc.insert(to, missing...)
	return "option added"
}

func isRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || line[0] == ';'
}
