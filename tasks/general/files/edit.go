package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

const editDetails = "Patterns are Python's. The file, of at most 64 MiB, is edited on the control machine and replaced as by copy; " +
	"a symbolic link is followed. CRLF line ends and bytes that are not UTF-8 are kept."

// editArgs holds the arguments that lineinfile and blockinfile share.
type editArgs struct {
	Path   string `arg:"path,required" aliases:"dest,destfile,name" doc:"The file to edit."`
	State  string `arg:"state" default:"present" choices:"present,absent" doc:"Whether the text should be in the file."`
	After  string `arg:"insertafter" doc:"New text goes after the last line that matches this pattern, or at the end if none does. EOF, the default, is the end."`
	Before string `arg:"insertbefore" doc:"New text goes before the last line that matches this pattern, or at the end if none does. BOF is the start."`
	Create bool   `arg:"create" doc:"Create the file and its folders if they are missing."`
	hostfile.Attributes
	hostfile.Safeguards
}

func (a editArgs) check() error {
	if a.After != "" && a.Before != "" {
		return errors.New("give insertafter or insertbefore, not both")
	}
	if _, err := compile(a.After + a.Before); err != nil {
		return fmt.Errorf("insertafter or insertbefore: %w", err)
	}
	return errors.Join(a.RefusePreserve(), a.Check())
}

// insertionPoint returns the index that new lines get.
func (a editArgs) insertionPoint(doc *document, first bool) (int, error) {
	anchor := a.After + a.Before
	switch {
	case anchor == "BOF":
		return 0, nil
	case anchor == "" || a.After == "EOF":
		return len(doc.lines), nil
	}
	at, err := doc.find(validated(anchor, python.PatternOptions{}).matches, first)
	switch {
	case at < 0:
		return len(doc.lines), err
	case a.After != "":
		return at + 1, nil
	}
	return at, nil
}

// document is a file as lines, each with its own line end.
type document struct {
	lines []string
	// lineEnd is what new lines get: that of the first line.
	lineEnd string
	existed bool
}

func newDocument(text string, existed bool) *document {
	doc := &document{lines: slices.Collect(strings.Lines(text)), lineEnd: "\n", existed: existed}
	if len(doc.lines) > 0 && strings.HasSuffix(doc.lines[0], "\r\n") {
		doc.lineEnd = "\r\n"
	}
	return doc
}

func (d *document) text() string { return strings.Join(d.lines, "") }

func bare(line string) string { return strings.TrimRight(line, "\r\n") }

// plain returns a line as patterns see it, so that $ matches before CRLF too.
func plain(line string) string {
	if text, ok := strings.CutSuffix(line, "\r\n"); ok {
		return text + "\n"
	}
	return line
}

type lineTest func(line string) (bool, error)

func equalTo(text string) lineTest {
	return func(line string) (bool, error) { return bare(line) == bare(text), nil }
}

// find returns the index of the last line that passes, or of the first, or -1.
func (d *document) find(test lineTest, first bool) (int, error) {
	lines := slices.Backward(d.lines)
	if first {
		lines = slices.All(d.lines)
	}
	for i, line := range lines {
		if passes, err := test(plain(line)); err != nil {
			return -1, err
		} else if passes {
			return i, nil
		}
	}
	return -1, nil
}

func (d *document) insert(at int, lines ...string) {
	if at > 0 && !strings.HasSuffix(d.lines[at-1], "\n") {
		d.lines[at-1] += d.lineEnd
	}
	for i, line := range lines {
		d.lines = slices.Insert(d.lines, at+i, line+d.lineEnd)
	}
}

const createHint = "; create: true would make it"

// edit is one module's change to a file.
type edit struct {
	editArgs
	// backupName is the value that names the backup.
	backupName string
	// change edits the document and returns the msg for it.
	change func(doc *document, result *module.Result) (string, error)
	// describesFile adds the path and its attributes to the values.
	describesFile bool
	// ifMissing ends the error for a file that does not exist.
	ifMissing string
}

// These are Ansible's values of rc for a path that is no file, and for one that is missing.
const rcNotFile, rcNoFile = 256, 257

func (e edit) plan(ctx context.Context, host *module.Host) (module.Plan, error) {
	if err := host.Expand(ctx, &e.Path); err != nil {
		return module.Plan{}, err
	}
	plan, err := e.planOnce(ctx, host)
	if err != nil || plan.Apply == nil {
		return plan, err
	}
	apply := plan.Apply
	plan.Apply = func(ctx context.Context, result *module.Result) error {
		release, err := host.Lock(ctx, e.lockKey(host))
		if err != nil {
			return err
		}
		defer release()
		return hostfile.Retry(apply(ctx, result), func() error {
			again, err := e.planOnce(ctx, host)
			if *result = again.Result; err != nil || again.Apply == nil {
				return err
			}
			return again.Apply(ctx, result)
		})
	}
	return plan, nil
}

// lockKey is equal for hosts that are one machine, as with delegation.
func (e edit) lockKey(host *module.Host) string {
	if target := host.Conn.Target(); !target.Local {
		return fmt.Sprintf("edit %q %d %q", target.Address, target.Port, e.Path)
	}
	return "edit " + e.Path
}

func (e edit) planOnce(ctx context.Context, host *module.Host) (module.Plan, error) {
	survey := hostfile.Survey{Paths: []string{e.Path}, Read: e.Path, Attributes: e.Attributes}
	if e.Create {
		survey.Above = hostfile.Lineage(hostfile.Parent(e.Path))
	}
	view, err := survey.Run(ctx, host)
	if err != nil {
		return module.Plan{}, err
	}
	plan := module.Plan{Result: module.Result{Warnings: view.Wanted.Warnings}}
	old := view.At(e.Path).Followed()
	var makeFolder []string
	switch {
	case old.Kind == hostfile.Regular:
		old.SHA256 = transport.BytesSource([]byte(view.Content)).SHA256()
	case old.Exists():
		plan.Result.Set("rc", rcNotFile)
		err = fmt.Errorf("%s is %v, not a file", e.Path, old.Kind)
	case e.State == "absent":
		plan.Result.Set("msg", "file not present")
		return plan, nil
	case !e.Create:
		plan.Result.Set("rc", rcNoFile)
		err = fmt.Errorf("%s does not exist%s", e.Path, e.ifMissing)
	default:
		makeFolder, err = view.MakeFolder(hostfile.Parent(e.Path), hostfile.Wanted{})
	}
	if err != nil {
		return plan, err
	}
	doc := newDocument(view.Content, old.Exists())
	message, err := e.change(doc, &plan.Result)
	if err != nil {
		return plan, err
	}
	content := hostfile.Content{Source: transport.BytesSource([]byte(doc.text()))}
	change, err := hostfile.Write{Old: old, Content: content, Wanted: view.Wanted, Safeguards: e.Safeguards, Edit: true}.Plan(ctx, host, view)
	plan.Result.Diffs = change.Diffs
	if message = editMessage(message, change); message != "" || !plan.Result.Values.Has("msg") {
		plan.Result.Set("msg", message)
	}
	if e.describesFile {
		plan.Result.Set("path", e.Path)
		change.After.Report(&plan.Result)
	}
	if change.Apply != nil {
		plan.Apply = func(ctx context.Context, result *module.Result) error {
			err := script.Do(ctx, host, "creating the folder of "+e.Path, makeFolder...)
			if err == nil {
				err = change.Apply(ctx)
			}
			if result.Changed = err == nil; result.Changed && change.BackupPath != "" {
				result.Set(e.backupName, change.BackupPath)
			}
			return err
		}
	}
	return plan, err
}

func editMessage(message string, change hostfile.Change) string {
	switch {
	case change.Replaces:
		return message
	case change.Apply != nil:
		return "ownership, perms or SE linux context changed"
	}
	return ""
}
