package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// item is one entry of a folder that is being copied.
type item struct {
	// name is relative to the folder.
	name     string
	kind     hostfile.Kind
	mode     uint32
	content  hostfile.Content
	linkText string
}

func localItems(host *module.Host, root string, follow, decrypt bool) ([]item, error) {
	var items []item
	var walk func(name string, above []fs.FileInfo) error
	walk = func(name string, above []fs.FileInfo) error {
		local := filepath.Join(root, name)
		info, err := localInfo(local, follow || name == ".", above)
		if err != nil {
			return err
		}
		found := item{name: name, mode: modeBits(info.Mode())}
		var children []fs.DirEntry
		switch info.Mode().Type() {
		case fs.ModeDir:
			found.kind = hostfile.Directory
			children, err = os.ReadDir(local)
		case fs.ModeSymlink:
			found.kind = hostfile.Link
			found.linkText, err = os.Readlink(local)
		case 0:
			found.kind = hostfile.Regular
			found.content.Source, err = localSource(host, local, decrypt)
		default:
			err = fmt.Errorf("%s is a device, pipe or socket, and cannot be copied", local)
		}
		items = append(items, found)
		for _, child := range children {
			err = errors.Join(err, walk(path.Join(name, child.Name()), append(slices.Clip(above), info)))
		}
		return err
	}
	err := walk(".", nil)
	return items, err
}

// localInfo does not follow a link that dangles, or leads back to a folder above it.
func localInfo(local string, follow bool, above []fs.FileInfo) (fs.FileInfo, error) {
	if follow {
		info, err := os.Stat(local)
		if err == nil && !slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }) {
			return info, nil
		}
	}
	return os.Lstat(local)
}

func remoteItems(ctx context.Context, host *module.Host, root string, tree []hostfile.Entry) ([]item, error) {
	survey := hostfile.Survey{Hash: lists.Map(tree, func(e hostfile.Entry) string { return e.Path })}
	view, err := survey.Run(ctx, host)
	if err != nil {
		return nil, err
	}
	items := []item{{name: ".", kind: hostfile.Directory}}
	for _, listed := range tree {
		entry := view.At(listed.Path)
		if entry.Kind != hostfile.Directory && entry.Kind != hostfile.Link {
			if err := readable(entry.Path, entry); err != nil {
				return nil, err
			}
		}
		name := strings.TrimPrefix(entry.Path, strings.TrimSuffix(hostfile.Tidy(root), "/")+"/")
		items = append(items, item{name: name, kind: entry.Kind, mode: entry.Mode, content: hostfile.Content{Remote: entry}, linkText: entry.LinkText})
	}
	return items, nil
}

// treeCopy gathers the steps that bring a folder on the host up to date.
type treeCopy struct {
	args copyArgs
	host *module.Host
	view *hostfile.View
	// commands make the folders and links, before the files are written.
	commands []string
	writes   []func(context.Context) error
	diffs    []module.Diff
}

func planTree(ctx context.Context, host *module.Host, args copyArgs, items []item) (module.Plan, error) {
	if args.Checksum != "" {
		return module.Plan{}, errors.New("checksum is for one file, and src is a folder")
	}
	root := args.Dest
	if !strings.HasSuffix(args.Src, "/") {
		root = hostfile.Join(root, path.Base(args.Src))
	}
	survey := hostfile.Survey{Paths: hostfile.Lineage(root), Attributes: args.Attributes}
	var size int64
	for _, item := range items {
		survey.Hash = append(survey.Hash, hostfile.Join(root, item.name))
		size += item.content.Size()
	}
	survey.Large = hostfile.IsLarge(len(items), size)
	view, err := survey.Run(ctx, host)
	if err != nil {
		return module.Plan{}, err
	}
	tree := &treeCopy{args: args, host: host, view: view}
	for _, item := range items {
		if err := tree.add(ctx, view.At(hostfile.Join(root, item.name)), item); err != nil {
			return module.Plan{}, err
		}
	}
	plan := module.Plan{Result: module.Result{Diffs: tree.diffs, Warnings: view.Wanted.Warnings}}
	plan.Result.Set("dest", args.Dest)
	if !args.RemoteSrc {
		plan.Result.Set("dest", strings.TrimSuffix(args.Dest, "/")+"/")
	}
	plan.Result.Set("src", args.Src)
	if len(tree.commands)+len(tree.writes) > 0 {
		plan.Apply = tree.apply
	}
	return plan, nil
}

func (t *treeCopy) add(ctx context.Context, old hostfile.Entry, item item) error {
	wanted := preserving(t.view.Wanted, item.mode)
	// As in Ansible, what is new in a copy within the host has the mode of its source.
	inherit := func(mode hostfile.Mode) hostfile.Mode {
		if t.args.RemoteSrc && !mode.IsSet() && !old.Exists() && item.name != "." {
			return hostfile.Exactly(item.mode)
		}
		return mode
	}
	switch item.kind {
	case hostfile.Directory:
		commands, err := t.view.MakeFolder(old.Path, wanted.WithMode(inherit(t.args.DirectoryMode)))
		t.run(old, "directory", commands...)
		return err
	case hostfile.Link:
		if old.Kind == hostfile.Directory {
			return fmt.Errorf("%s is a folder, and will not be replaced by a link", old.Path)
		}
		if !old.Exists() || t.args.Force && old.LinkText != item.linkText {
			t.run(old, "link to "+item.linkText, linkCommand(item.linkText, old.Path))
		}
		return nil
	default:
		file := delivery{destination: t.args.destination, content: item.content}
		change, err := file.change(ctx, t.host, t.view, old, wanted.WithMode(inherit(wanted.Mode)))
		if change.Apply != nil {
			t.writes, t.diffs = append(t.writes, change.Apply), append(t.diffs, change.Diffs...)
		}
		return err
	}
}

func linkCommand(text, path string) string {
	return transport.Quote("ln", "-sfT", "--", text, script.Operand(path))
}

func (t *treeCopy) run(old hostfile.Entry, state string, commands ...string) {
	t.commands = append(t.commands, commands...)
	if len(commands) > 0 {
		t.diffs = append(t.diffs, hostfile.StateDiff(old.Path, old.State(), state))
	}
}

func (t *treeCopy) apply(ctx context.Context, _ *module.Result) error {
	if err := script.Do(ctx, t.host, "creating folders and links", t.commands...); err != nil {
		return err
	}
	for _, write := range t.writes {
		if err := write(ctx); err != nil {
			return err
		}
	}
	return nil
}
