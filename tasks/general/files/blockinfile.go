package files

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
)

type blockArgs struct {
	editArgs
	Block          string `arg:"block" aliases:"content" doc:"The lines between the markers. If empty, the block is removed."`
	Marker         string `arg:"marker" default:"# {mark} ANSIBLE MANAGED BLOCK" doc:"The line that opens and closes the block. Each block of a file needs its own."`
	MarkerBegin    string `arg:"marker_begin" default:"BEGIN" doc:"What {mark} is in the opening marker."`
	MarkerEnd      string `arg:"marker_end" default:"END" doc:"What {mark} is in the closing marker."`
	PrependNewline bool   `arg:"prepend_newline" doc:"Keep a blank line before the block."`
	AppendNewline  bool   `arg:"append_newline" doc:"Keep a blank line after the block."`
}

func (a blockArgs) markers() (begin, end string) {
	return strings.ReplaceAll(a.Marker, "{mark}", a.MarkerBegin), strings.ReplaceAll(a.Marker, "{mark}", a.MarkerEnd)
}

func (a blockArgs) Validate() error {
	begin, end := a.markers()
	switch {
	case begin == end:
		return errors.New("the two markers are the same, so the block could not be found again; put {mark} in marker")
	case strings.Contains(bare(begin)+bare(end), "\n"):
		return errors.New("marker must be one line, or the block could not be found again")
	}
	return a.check()
}

func blockinfileModule() *module.Module {
	return module.New(module.Info{
		Name:     "blockinfile",
		Overlaps: true,
		Summary:  "Keep a block of lines in a file, between two markers.",
		Details:  editDetails + " A pattern that starts with (?m) may span lines. It returns msg and backup_file.",
		Example: `- blockinfile:
    path: /etc/security/limits.conf
    marker: "# {mark} rdma"
    block: |
      * soft memlock unlimited
      * hard memlock unlimited`,
		Unsupported: hostfile.Unsupported("encoding"),
	}, func(ctx context.Context, host *module.Host, args blockArgs) (module.Plan, error) {
		return edit{editArgs: args.editArgs, backupName: "backup_file", change: args.change, ifMissing: createHint}.plan(ctx, host)
	})
}

func (a blockArgs) change(doc *document, _ *module.Result) (string, error) {
	begin, end := a.markers()
	first, _ := doc.find(equalTo(begin), false)
	last, _ := doc.find(equalTo(end), false)
	at := min(first, last)
	// As in Ansible, the markers end in LF whatever the file's other lines do. Ansible
	// would not find a block that was since converted to CRLF, which stays so.
	converted := at >= 0 && strings.HasSuffix(doc.lines[at], "\r\n")
	if doc.lineEnd = "\n"; converted {
		doc.lineEnd = "\r\n"
	}
	if at >= 0 {
		doc.lines = slices.Delete(doc.lines, at, max(first, last)+1)
	}
	if a.State == "absent" || a.Block == "" {
		return "Block removed", nil
	}
	if at < 0 {
		var err error
		if at, err = a.place(doc); err != nil {
			return "", err
		}
	}
	lines := []string{bare(begin)}
	for line := range strings.Lines(a.Block) {
		switch {
		case bare(line) == bare(begin) || bare(line) == bare(end):
			return "", fmt.Errorf("the block holds its own marker %q", bare(line))
		case converted:
			line = bare(line)
		}
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	lines = append(lines, bare(end))
	if a.PrependNewline && at > 0 && doc.lines[at-1] != doc.lineEnd {
		lines = slices.Insert(lines, 0, "")
	}
	if a.AppendNewline && at < len(doc.lines) && doc.lines[at] != doc.lineEnd {
		lines = append(lines, "")
	}
	doc.insert(at, lines...)
	if !doc.existed {
		return "File created", nil
	}
	return "Block inserted", nil
}

var multilineFlag = regexp.MustCompile(`^\(\?[a-zA-Z]*m[a-zA-Z]*\)`)

func (a blockArgs) place(doc *document) (int, error) {
	if !multilineFlag.MatchString(a.After + a.Before) {
		return a.insertionPoint(doc, false)
	}
	p := validated(a.After+a.Before, python.PatternOptions{})
	before, match, found, err := p.cut(strings.ReplaceAll(doc.text(), "\r\n", "\n"), `\g<0>`)
	switch {
	case !found:
		return len(doc.lines), err
	case a.After != "":
		return min(strings.Count(before+match, "\n")+1, len(doc.lines)), nil
	}
	return strings.Count(before, "\n"), nil
}
