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

func remoteItems(ctx context.Context, host *module.Host, args copyArgs, root hostfile.Entry, tree []hostfile.Entry) (_ []item, err error) {
	if args.followsLinks() {
		if tree, err = readLinks(ctx, host, tree); err == nil {
			tree, err = enterLinks(ctx, host, tree, []hostfile.Entry{root})
		}
		if err != nil {
			return nil, err
		}
	}
	survey := hostfile.Survey{Hash: lists.Map(tree, func(e hostfile.Entry) string { return e.Path })}
	view, err := survey.Run(ctx, host)
	if err != nil {
		return nil, err
	}
	items := []item{{name: ".", kind: hostfile.Directory, mode: root.Mode}}
	for _, listed := range tree {
		entry := view.At(listed.Path)
		if listed.Followed().Exists() && args.followsLinks() {
			entry = entry.Followed()
		}
		if entry.Kind != hostfile.Directory && entry.Kind != hostfile.Link {
			if err := readable(entry.Path, entry); err != nil {
				return nil, err
			}
		}
		name := strings.TrimPrefix(listed.Path, strings.TrimSuffix(hostfile.Tidy(args.Src), "/")+"/")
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
	// attributes are those of the links, and of the folders that were there.
	attributes hostfile.Changes
	files      []copiedFile
	diffs      []module.Diff
	// filled has the folders of the source with a file somewhere below.
	filled map[string]bool
	// intoFolder is set if dest names a folder before the copy.
	intoFolder bool
}

type copiedFile struct {
	hostfile.Change
	content hostfile.Content
}

func planTree(ctx context.Context, host *module.Host, args copyArgs, items []item) (module.Plan, error) {
	if args.Checksum != "" {
		return module.Plan{}, errors.New("checksum is for one file, and src is a folder")
	}
	if err := host.Turn.Alone(); err != nil {
		return module.Plan{}, err
	}
	root := args.Dest
	if !strings.HasSuffix(args.Src, "/") {
		root = hostfile.Join(root, path.Base(args.Src))
	}
	survey := hostfile.Survey{Paths: hostfile.Lineage(root), Attributes: args.Attributes}
	var size int64
	filled := map[string]bool{}
	for _, item := range items {
		for folder := path.Dir(item.name); item.kind == hostfile.Regular && !filled[folder]; folder = path.Dir(folder) {
			filled[folder] = true
		}
		survey.Hash = append(survey.Hash, hostfile.Join(root, item.name))
		size += item.content.Size()
	}
	survey.Large = hostfile.IsLarge(len(items), size)
	view, err := survey.Run(ctx, host)
	if err != nil {
		return module.Plan{}, err
	}
	tree := &treeCopy{args: args, host: host, view: view, filled: filled, intoFolder: strings.HasSuffix(args.Dest, "/") || view.At(args.Dest).Exists()}
	for _, item := range items {
		if err := tree.add(ctx, view.At(hostfile.Join(root, item.name)), item); err != nil {
			return module.Plan{}, err
		}
	}
	tree.commands = append(tree.commands, tree.attributes.Commands()...)
	plan := module.Plan{Result: module.Result{Diffs: append(tree.diffs, tree.attributes.Diffs...), Warnings: view.Wanted.Warnings}}
	if len(tree.commands) > 0 || slices.ContainsFunc(tree.files, func(file copiedFile) bool { return file.Apply != nil }) {
		plan.Apply = tree.apply
	}
	err = tree.report(&plan.Result)
	return plan, err
}

// report describes a folder of one file as that file, as Ansible does.
func (t *treeCopy) report(result *module.Result) error {
	result.Set("src", t.args.Src)
	switch {
	case t.args.RemoteSrc && !t.intoFolder:
		result.Set("dest", t.args.Dest)
	case t.args.RemoteSrc:
		_, name := path.Split(t.args.Src)
		result.Set("dest", strings.TrimSuffix(t.args.Dest, "/")+"/"+name)
	case len(t.files) != 1 || !t.args.Force && !t.files[0].Replaces:
		result.Set("dest", strings.TrimSuffix(t.args.Dest, "/")+"/")
	default:
		file := t.files[0]
		result.Set("dest", file.After.Path)
		if !file.Replaces {
			result.Set("path", file.After.Path)
		}
		if file.BackupPath != "" && !t.host.CheckMode {
			result.Set("backup_file", file.BackupPath)
		}
		file.After.Report(result)
		return setDigests(t.host, file.content.Source, file.Replaces, result)
	}
	return nil
}

func (t *treeCopy) add(ctx context.Context, old hostfile.Entry, item item) error {
	switch item.kind {
	case hostfile.Directory:
		return t.addFolder(old, item)
	case hostfile.Link:
		return t.addLink(old, item)
	default:
		return t.addFile(ctx, old, item)
	}
}

func (t *treeCopy) addFile(ctx context.Context, old hostfile.Entry, item item) error {
	file := delivery{destination: t.args.destination, content: item.content}
	change, err := file.change(ctx, t.host, t.view, old, t.wanted(t.view.Wanted.Mode, old, item))
	t.files, t.diffs = append(t.files, copiedFile{change, item.content}), append(t.diffs, change.Diffs...)
	return err
}

// wanted gives what is new in a copy within the host the mode of its source, as in Ansible.
func (t *treeCopy) wanted(mode hostfile.Mode, old hostfile.Entry, item item) hostfile.Wanted {
	mode.Preserve = mode.Preserve || t.args.RemoteSrc && !mode.IsSet() && !old.Exists()
	return preserving(t.view.Wanted.WithMode(mode), item.mode)
}

func (t *treeCopy) addFolder(old hostfile.Entry, item item) error {
	plain, own := t.view.Wanted.WithMode(t.args.DirectoryMode), t.wanted(t.args.DirectoryMode, old, item)
	isDest := item.name == "." && strings.HasSuffix(t.args.Src, "/")
	if isDest && strings.HasSuffix(t.args.Dest, "/") {
		own = plain
	}
	var above []string
	if item.name == "." {
		var err error
		if above, err = t.view.MakeFolder(hostfile.Parent(old.Path), plain); err != nil {
			return err
		}
	}
	commands, err := t.view.MakeFolder(old.Path, own)
	t.run(old, "directory", append(above, commands...)...)
	// Of the folders that were there, Ansible sets the owner with remote_src, and else those with no file to copy.
	switch {
	case old.Kind != hostfile.Directory || isDest:
	case t.args.RemoteSrc:
		t.attributes.Add(old, own.WithMode(hostfile.Mode{}))
	case item.name != "." && !t.filled[item.name]:
		t.attributes.Add(old, own)
	}
	return err
}

func (t *treeCopy) addLink(old hostfile.Entry, item item) error {
	switch {
	case old.Kind == hostfile.Directory:
		return fmt.Errorf("%s is a folder, and will not be replaced by a link", old.Path)
	case !old.Exists() || t.args.Force && old.LinkText != item.linkText:
		t.run(old, "link to "+item.linkText, linkCommand(item.linkText, old.Path))
		t.attributes.Add(t.view.Fresh(old.Path, hostfile.Link, t.view.At(hostfile.Parent(old.Path)).Followed()), t.view.Wanted)
	case t.args.Force:
		t.attributes.Add(old, t.view.Wanted)
	}
	return nil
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
	return hostfile.ApplyAll(ctx, t.host, lists.Map(t.files, func(file copiedFile) hostfile.Change { return file.Change }))
}
