package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
)

type lineArgs struct {
	editArgs
	Line       *string `arg:"line" aliases:"value" doc:"The line that should be there."`
	Regexp     *string `arg:"regexp" aliases:"regex" doc:"A pattern. The last line that matches is replaced; with state absent, all are removed."`
	Search     *string `arg:"search_string" doc:"As regexp, but plain text to look for."`
	Backrefs   bool    `arg:"backrefs" doc:"Fill \\1 and \\g<name> in line from regexp. If nothing matches, nothing is added."`
	FirstMatch bool    `arg:"firstmatch" doc:"Take the first line that matches, not the last."`
}

func (a lineArgs) Validate() error {
	switch {
	case a.Regexp != nil && a.Search != nil:
		return errors.New("give regexp or search_string, not both")
	case a.State == "present" && a.Line == nil:
		return errors.New("line is needed with state: present")
	case a.State == "present" && a.Backrefs && a.Regexp == nil:
		return errors.New("backrefs needs regexp")
	case a.Line == nil && a.Regexp == nil && a.Search == nil:
		return errors.New("line, regexp or search_string is needed with state: absent")
	}
	if a.Regexp != nil {
		if _, err := compile(*a.Regexp); err != nil {
			return errors.Join(fmt.Errorf("regexp: %w", err), a.check())
		}
	}
	return a.check()
}

func lineinfileModule() *module.Module {
	return module.New(module.Info{
		Name:     "lineinfile",
		Overlaps: true,
		Summary:  "Make sure that a line is in a file, or is not.",
		Details:  editDetails + " It returns msg, backup and, with state absent, found.",
		Example: `- lineinfile:
    path: /etc/infiniband/openib.conf
    regexp: ^IPOIB_LOAD=
    line: IPOIB_LOAD=yes`,
		Unsupported: hostfile.Unsupported("encoding", "others"),
	}, func(ctx context.Context, host *module.Host, args lineArgs) (module.Plan, error) {
		plan, err := edit{editArgs: args.editArgs, backupName: "backup", change: args.change, ifMissing: createHint}.plan(ctx, host)
		if args.Regexp != nil && *args.Regexp == "" || args.Search != nil && *args.Search == "" {
			plan.Result.Warnings = append(plan.Result.Warnings, "an empty regexp or search_string matches every line")
		}
		return plan, err
	})
}

func (a lineArgs) selector() lineTest {
	switch {
	case a.Regexp != nil:
		return validated(*a.Regexp, python.PatternOptions{}).matches
	case a.Search != nil:
		return func(line string) (bool, error) { return strings.Contains(line, *a.Search), nil }
	}
	return equalTo(*a.Line)
}

func (a lineArgs) change(doc *document, result *module.Result) (string, error) {
	result.Set("backup", "")
	selects := a.selector()
	if a.State == "absent" {
		return removeLines(doc, selects, result)
	}
	at, err := doc.find(selects, a.FirstMatch)
	switch {
	case err != nil:
		return "", err
	case at >= 0:
		return "line replaced", a.replace(doc, at)
	case a.Backrefs:
		return "", nil
	}
	if at, _ = doc.find(equalTo(*a.Line), false); at >= 0 {
		return "line replaced", a.replace(doc, at)
	}
	// A line that holds newlines is several lines by the next run.
	if strings.Contains("\n"+doc.text(), "\n"+bare(*a.Line)+doc.lineEnd) {
		return "", nil
	}
	if at, err = a.insertionPoint(doc, a.FirstMatch); err == nil {
		doc.insert(at, bare(*a.Line))
	}
	return "line added", err
}

func (a lineArgs) replace(doc *document, at int) error {
	line, old := *a.Line, doc.lines[at]
	if a.Backrefs {
		var err error
		if _, line, _, err = validated(*a.Regexp, python.PatternOptions{}).cut(plain(old), line); err != nil {
			return fmt.Errorf("line: %w", err)
		}
	}
	end := old[len(bare(old)):]
	if !strings.HasSuffix(end, "\n") {
		end = doc.lineEnd
	}
	doc.lines[at] = bare(line) + end
	return nil
}

func removeLines(doc *document, selects lineTest, result *module.Result) (string, error) {
	var kept []string
	for _, line := range doc.lines {
		selected, err := selects(plain(line))
		if err != nil {
			return "", err
		}
		if !selected {
			kept = append(kept, line)
		}
	}
	found := len(doc.lines) - len(kept)
	doc.lines = kept
	result.Set("found", found)
	return fmt.Sprintf("%d line(s) removed", found), nil
}
