package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

// destination holds the arguments that copy and template share.
type destination struct {
	Dest   string `arg:"dest,required" doc:"The path on the host. In a folder, the file keeps its name. A folder that ends in / is created."`
	Force  bool   `arg:"force" aliases:"thirsty" default:"true" doc:"Replace a file that differs. If false, only a missing file is written."`
	Follow bool   `arg:"follow" doc:"Write to where a symbolic link at dest leads, rather than replace the link."`
	hostfile.Attributes
	hostfile.Safeguards
}

// delivery is one file on its way to a destination.
type delivery struct {
	destination
	content hostfile.Content
	// name is the file's name in a folder; inline content has none.
	name       string
	sourceMode uint32
	folderMode hostfile.Mode
	// local is the control machine's file that the content was made from, if any.
	local fs.FileInfo
}

func (d delivery) survey() hostfile.Survey {
	survey := hostfile.Survey{
		Above: []string{hostfile.Parent(d.Dest)}, Hash: []string{d.Dest},
		Large: hostfile.IsLarge(1, d.content.Size()), Attributes: d.Attributes,
	}
	if d.name != "" {
		survey.Hash = append(survey.Hash, hostfile.Join(d.Dest, d.name))
	}
	if strings.HasSuffix(d.Dest, "/") {
		survey.Above = hostfile.Lineage(d.Dest)
	}
	if !d.Force {
		survey.Paths, survey.Hash = survey.Hash, nil
	}
	return survey
}

func (d delivery) observeAndPlan(ctx context.Context, host *module.Host) (module.Plan, error) {
	view, err := d.survey().Run(ctx, host)
	if err != nil {
		return module.Plan{}, err
	}
	return d.plan(ctx, host, view)
}

// place returns the file's path, and the commands that make its folder.
func (d delivery) place(host *module.Host, view *hostfile.View) (string, []string, error) {
	if !strings.HasSuffix(d.Dest, "/") && view.At(d.Dest).Followed().Kind != hostfile.Directory {
		// In check mode, an earlier task may have been about to make the folder.
		if parent := hostfile.Parent(d.Dest); view.At(parent).Followed().Kind != hostfile.Directory && !host.CheckMode {
			return "", nil, fmt.Errorf("the destination directory %s does not exist", parent)
		}
		return d.Dest, nil, nil
	}
	if d.name == "" {
		return "", nil, errors.New("with content, dest must name a file, not a folder")
	}
	path := hostfile.Join(d.Dest, d.name)
	if view.At(d.Dest).Followed().Kind == hostfile.Directory {
		return path, nil, nil
	}
	commands, err := view.MakeFolder(d.Dest, view.Wanted.WithMode(d.folderMode))
	return path, commands, err
}

func (d delivery) plan(ctx context.Context, host *module.Host, view *hostfile.View) (module.Plan, error) {
	plan := module.Plan{Result: module.Result{Warnings: view.Wanted.Warnings}}
	path, makeFolder, err := d.place(host, view)
	if err != nil {
		return plan, err
	}
	shown := path
	if end := view.At(path).Followed().Path; d.Follow && end != "" {
		shown = end
	}
	plan.Result.Set("dest", shown)
	change, err := d.change(ctx, host, view, view.At(path), preserving(view.Wanted, d.sourceMode))
	if err != nil {
		return plan, err
	}
	d.vouchForSource(host, view.At(path), change)
	change.After.Report(&plan.Result)
	plan.Result.Diffs = change.Diffs
	switch {
	case change.Replaces:
	case d.Force:
		plan.Result.Set("path", shown)
	case d.content.Source == nil:
		plan.Result.Set("msg", "file already exists")
	}
	// A large file's digests take as long as sending it, so they are made meanwhile.
	meanwhile := d.content.Source != nil && change.Replaces && !host.CheckMode && hostfile.IsLarge(1, d.content.Size())
	if d.content.Source != nil && !meanwhile {
		if err := setDigests(host, d.content.Source, change.Replaces, &plan.Result); err != nil {
			return plan, err
		}
	}
	if change.Apply != nil {
		plan.Apply = func(ctx context.Context, result *module.Result) error {
			if err := script.Do(ctx, host, "creating "+d.Dest, makeFolder...); err != nil {
				return err
			}
			var digesting errgroup.Group
			if meanwhile {
				digesting.Go(func() error { return setDigests(host, d.content.Source, true, result) })
			}
			err := change.Apply(ctx)
			digestErr := digesting.Wait()
			result.Changed = err == nil || len(makeFolder) > 0
			if err == nil && change.BackupPath != "" {
				result.Set("backup_file", change.BackupPath)
			}
			return cmp.Or(err, digestErr)
		}
	}
	return plan, nil
}

// vouchForSource lifts findLocal's doubt, unless an earlier item of a loop may be writing the source, or one that would be found before it.
func (d delivery) vouchForSource(host *module.Host, old hostfile.Entry, change hostfile.Change) {
	if !host.Turn.Shares() {
		return
	}
	written, _ := module.Once(host.Turn.Memo(), "", func() (*[]hostfile.Entry, error) { return new([]hostfile.Entry), nil })
	mayBeSource := func(e hostfile.Entry) bool {
		if !e.Exists() {
			return filepath.Base(e.Path) == d.local.Name()
		}
		return e.Kind == hostfile.Link || e.Size == d.local.Size()
	}
	if d.local != nil && !slices.ContainsFunc(*written, mayBeSource) {
		host.Turn.Assume("")
	}
	if change.Apply != nil {
		*written = append(*written, old)
	}
}

func (d delivery) change(ctx context.Context, host *module.Host, view *hostfile.View, old hostfile.Entry, wanted hostfile.Wanted) (hostfile.Change, error) {
	if d.Follow {
		old = old.Followed()
	}
	if old.Exists() && !d.Force {
		return hostfile.Change{After: old}, nil
	}
	return hostfile.Write{Old: old, Content: d.content, Wanted: wanted, Safeguards: d.Safeguards}.Plan(ctx, host, view)
}
