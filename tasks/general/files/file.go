package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

type fileArgs struct {
	Path    string `arg:"path,required,expand" aliases:"dest,name" doc:"The path to manage."`
	State   string `arg:"state" choices:"absent,directory,file,hard,link,touch" doc:"What should be there. file only sets the attributes of what exists, and absent removes a folder with its content. The default is whatever is there now."`
	Src     string `arg:"src,expand" doc:"What a link points to. For a symbolic link, a relative path starts from the link's folder."`
	Recurse bool   `arg:"recurse" doc:"Set the attributes of everything in the folder too. Symbolic links in it are followed only if follow is given as true."`
	Force   bool   `arg:"force" doc:"Make a link even if src is missing, or if a file or an empty folder is in the way."`
	Follow  *bool  `arg:"follow" doc:"Set the attributes of what a symbolic link leads to, rather than of the link. The default is true for path itself, and false for the links that recurse finds."`
	hostfile.Attributes
	timeArgs
}

func (a fileArgs) follows() bool { return a.Follow == nil || *a.Follow }

var errRemoveRoot = errors.New("refusing to remove /")

func (a fileArgs) Validate() error {
	switch {
	case a.Recurse && a.State != "" && a.State != "directory":
		return errors.New("recurse needs state: directory")
	case a.Src != "" && a.State != "link" && a.State != "hard":
		return errors.New("src needs state: link or hard")
	case a.State == "absent" && path.Clean(a.Path) == "/":
		return errRemoveRoot
	}
	_, err := a.stampScript()
	return errors.Join(err, a.RefusePreserve())
}

func fileModule() *module.Module {
	return module.New(module.Info{
		Name:     "file",
		Overlaps: true,
		Summary:  "Create or remove folders and links, and set attributes.",
		Details:  "Missing folders above a directory are created with the same attributes. It returns path (dest for links and touch), state, mode, owner, group and size.",
		Example: `- file:
    path: /opt/firmware
    state: directory
    mode: "0755"

- file:
    src: /opt/perftest-24.10
    dest: /opt/perftest
    state: link`,
		Unsupported: hostfile.Unsupported(),
	}, planFile)
}

// fileChange gathers the commands that give one path its state.
type fileChange struct {
	fileArgs
	view      *hostfile.View
	checkMode bool
	commands  []string
	diffs     []module.Diff
	warnings  []string
	// subjects are the entries, as the commands leave them, that get the attributes.
	subjects []hostfile.Entry
	// touched is the empty file that the commands make.
	touched string
}

func (a fileArgs) survey() hostfile.Survey {
	survey := hostfile.Survey{Paths: []string{a.Path}, Above: []string{hostfile.Parent(a.Path), "/"}, Attributes: a.Attributes}
	if a.State == "absent" {
		survey.Attributes = hostfile.Attributes{}
	}
	if a.State == "directory" {
		survey.Above = hostfile.Lineage(hostfile.Parent(a.Path))
	}
	if a.Recurse {
		survey.Tree = a.Path
	}
	if a.Src != "" {
		survey.Paths = append(survey.Paths, a.linkSource(), hostfile.Join(a.Path, path.Base(a.Src)))
	}
	survey.Extra, _ = a.stampScript() // Validate has refused a malformed time.
	return survey
}

func planFile(ctx context.Context, host *module.Host, args fileArgs) (module.Plan, error) {
	if args.Path == "" {
		return module.Plan{}, errors.New("path is empty once its variables are replaced")
	}
	if args.Recurse {
		args.State = "directory"
	}
	view, err := args.survey().Run(ctx, host)
	if err != nil {
		return module.Plan{}, err
	}
	change := &fileChange{fileArgs: args, view: view, checkMode: host.CheckMode, warnings: view.Wanted.Warnings}
	if err = change.planState(); err == nil && args.Recurse {
		err = change.planLinked(ctx, host)
	}
	if err == nil {
		err = change.planAttributes()
	}
	plan := module.Plan{Result: module.Result{Warnings: change.warnings}}
	change.report(view.At(change.Path), &plan.Result)
	if err != nil || len(change.commands) == 0 {
		return plan, err
	}
	plan.Result.Diffs = change.diffs
	plan.Apply = func(ctx context.Context, result *module.Result) error {
		readBack := hostfile.Survey{First: change.commands}
		if !host.ResultUnread {
			readBack.Paths = []string{change.Path}
		}
		after, err := readBack.Run(ctx, host)
		if result.Changed = err == nil; err != nil && change.touched != "" {
			// It would stay with the wrong owner or mode.
			_ = script.Do(ctx, host, "removing "+change.touched, fmt.Sprintf("[ -s %[1]s ] || rm -f %[1]s", script.Path(change.touched)))
		}
		if err == nil && !host.ResultUnread {
			result.Values = nil
			change.report(after.At(change.Path), result)
		}
		return err
	}
	return plan, nil
}

func (c *fileChange) report(entry hostfile.Entry, result *module.Result) {
	result.Set("path", c.Path)
	isLink := c.State == "link" || c.State == "" && entry.Kind == hostfile.Link
	if isLink || c.State == "hard" || c.State == "touch" {
		result.Set("dest", c.Path)
	}
	if c.Src != "" || isLink {
		result.Set("src", cmp.Or(c.Src, entry.LinkText))
	}
	if c.State == "directory" || c.State == "file" {
		entry = c.followed(entry)
	}
	entry.Report(result)
}

func (c *fileChange) followed(entry hostfile.Entry) hostfile.Entry {
	if c.follows() {
		return entry.Followed()
	}
	return entry
}

func (c *fileChange) become(old hostfile.Entry, state string, commands ...string) {
	before := old.State()
	if old.Kind == hostfile.Link {
		before += " to " + old.LinkText
	}
	c.commands = append(c.commands, commands...)
	c.diffs = append(c.diffs, hostfile.StateDiff(old.Path, before, state))
}

func (c *fileChange) planState() error {
	old := c.view.At(c.Path)
	switch c.State {
	case "absent":
		return c.planRemoval(old)
	case "directory":
		return c.planFolder(old)
	case "link":
		return c.planSymbolicLink(old)
	case "hard":
		return c.planHardLink(old)
	}
	subject := c.followed(old)
	switch {
	case c.State == "touch" && !subject.Exists():
		c.become(old, "file", "touch "+script.Path(old.Path))
		if subject.Path == "" {
			return fmt.Errorf("%s is a link that leads nowhere", c.Path)
		}
		c.touched = subject.Path
		subject = c.view.Fresh(subject.Path, hostfile.Regular, c.view.At(hostfile.Parent(old.Path)).Followed())
	case c.State == "" && old.Kind == hostfile.Link:
		return c.planSymbolicLink(old)
	case !subject.Exists() || c.State == "file" && (subject.Kind == hostfile.Directory || subject.Kind == hostfile.Link):
		return fmt.Errorf("file (%s) is %s, cannot continue", c.Path, subject.State())
	}
	c.subjects = []hostfile.Entry{subject}
	return nil
}

func (c *fileChange) planRemoval(old hostfile.Entry) error {
	if old.Same(c.view.At("/")) {
		return errRemoveRoot
	}
	if old.Exists() {
		c.become(old, "absent", "rm -rf "+script.Path(old.Path))
	}
	return nil
}

func (c *fileChange) planFolder(old hostfile.Entry) error {
	folder := c.followed(old)
	switch {
	case !old.Exists():
		commands, err := c.view.MakeFolder(c.Path, c.view.Wanted)
		c.become(old, "directory", commands...)
		c.subjects = []hostfile.Entry{c.view.At(c.Path)}
		return err
	case !folder.Exists() && folder.Path != "":
		c.become(folder, "directory", "mkdir -p "+script.Path(folder.Path))
		folder = c.view.Fresh(folder.Path, hostfile.Directory, hostfile.Entry{})
	case folder.Kind != hostfile.Directory:
		return fmt.Errorf("%s already exists as %v", c.Path, old.Kind)
	}
	c.subjects = append([]hostfile.Entry{folder}, c.view.Tree...)
	return nil
}

// planLinked sees to what the links in the folder lead to. Whoever can write there
// chooses that, so unlike Ansible it changes nothing outside unless it is asked to.
func (c *fileChange) planLinked(ctx context.Context, host *module.Host) error {
	if !c.follows() || len(c.view.Tree) == 0 {
		return nil
	}
	tree, err := readLinks(ctx, host, c.view.Tree)
	if err == nil && c.Follow != nil {
		tree, err = enterLinks(ctx, host, tree, c.subjects[:1])
	}
	seen := map[[2]uint64]bool{}
	isNew := func(e hostfile.Entry) bool {
		id := [2]uint64{e.Device, e.Inode}
		defer func() { seen[id] = true }()
		return e.Exists() && !seen[id]
	}
	c.subjects = lists.Filter(c.subjects, isNew)
	for _, entry := range lists.Filter(slices.Concat(tree, lists.Map(tree, hostfile.Entry.Followed)), isNew) {
		if c.Follow != nil {
			c.subjects = append(c.subjects, entry)
		} else if c.view.Wanted.Of(entry) != entry {
			c.warnings = append(c.warnings, fmt.Sprintf("a link in %s leads to %s, which was left as it is; say follow: true or false", c.Path, entry.Path))
			break
		}
	}
	return err
}

func (c *fileChange) planAttributes() error {
	var changes hostfile.Changes
	var touches []string
	for _, subject := range c.subjects {
		changes.Add(subject, c.view.Wanted)
		commands, diffs, err := c.retime(c.view, subject, c.State == "touch")
		if err != nil {
			return err
		}
		touches, c.diffs = append(touches, commands...), append(c.diffs, diffs...)
	}
	c.commands = append(append(c.commands, changes.Commands()...), touches...)
	c.diffs = append(c.diffs, changes.Diffs...)
	return nil
}
