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

type replaceArgs struct {
	Path    string `arg:"path,required" aliases:"dest,destfile,name" doc:"The file to edit."`
	Regexp  string `arg:"regexp,required" doc:"The pattern. ^ and $ match at each line, and a dot does not match a line end."`
	Replace string `arg:"replace" doc:"What each match becomes, with \\1 and \\g<name> filled in. Without it, matches are removed."`
	After   string `arg:"after" doc:"Replace only after the first match of this pattern, in which a dot matches line ends too."`
	Before  string `arg:"before" doc:"Replace only before this pattern: its first match beyond after, or else its last."`
	hostfile.Attributes
	hostfile.Safeguards
}

// scope is the pattern whose group "part" is the text to work on.
func (a replaceArgs) scope() string {
	switch {
	case a.After != "" && a.Before != "":
		return "(?s)(?P<lead>" + grouped(a.After) + ")(?P<part>.*?)" + grouped(a.Before)
	case a.After != "":
		return "(?s)(?P<lead>" + grouped(a.After) + ")(?P<part>.*)"
	}
	return `(?s)\A(?P<lead>)(?P<part>.*)` + grouped(a.Before)
}

func grouped(text string) string { return "(?:" + text + ")" }

func (a replaceArgs) Validate() error {
	_, regexpErr := compile(a.Regexp)
	_, scopeErr := compile(a.scope())
	return errors.Join(regexpErr, scopeErr, a.RefusePreserve(), a.Check())
}

func replaceModule() *module.Module {
	return module.New(module.Info{
		Name:     "replace",
		Overlaps: true,
		Summary:  "Replace every match of a pattern in a file.",
		Details:  editDetails + " It returns msg, rc and backup_file.",
		Example: `- replace:
    path: /etc/infiniband/openib.conf
    regexp: ^(SRP|ISER)_LOAD=yes$
    replace: \1_LOAD=no`,
		Unsupported: hostfile.Unsupported("encoding"),
	}, func(ctx context.Context, host *module.Host, args replaceArgs) (module.Plan, error) {
		common := editArgs{Path: args.Path, Attributes: args.Attributes, Safeguards: args.Safeguards}
		return edit{editArgs: common, backupName: "backup_file", change: args.change}.plan(ctx, host)
	})
}

func (a replaceArgs) change(doc *document, result *module.Result) (string, error) {
	result.Set("rc", 0)
	text := doc.text()
	// So that $ matches, as long as every line can get its end back.
	crlf := doc.lineEnd == "\r\n" && strings.Count(text, "\n") == strings.Count(text, "\r\n") && !strings.Contains(a.Regexp, `\r`) && !strings.Contains(a.Regexp, "\r")
	if crlf {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	from, to, err := a.span(text)
	if err != nil || from < 0 {
		result.Set("msg", "Pattern for before/after params did not match the given file")
		return "", err
	}
	p := validated(a.Regexp, python.PatternOptions{Multiline: true})
	replaced, count, err := p.replaceAll(text[from:to], a.Replace)
	if text = text[:from] + replaced + text[to:]; crlf {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	}
	doc.lines = []string{text}
	return fmt.Sprintf("%d replacements made", count), err
}

// span returns the part of text that after and before allow, or -1.
func (a replaceArgs) span(text string) (from, to int, err error) {
	if a.After == "" && a.Before == "" {
		return 0, len(text), nil
	}
	p := validated(a.scope(), python.PatternOptions{})
	before, lead, found, err := p.cut(text, `\g<lead>`)
	if !found {
		return -1, -1, err
	}
	_, part, _, err := p.cut(text, `\g<part>`)
	from = len(before) + len(lead)
	return from, from + len(part), err
}
