// Package job runs work that must not be cut short, such as a firmware burn,
// detached from the connection that began it.
//
// A host runs one job at a time, in a session of its own and, under systemd, in
// a unit of its own. The jobs live in a folder that only their user can enter:
//
//	lock             held by the job that is running
//	current          the id of the last job that began
//	staged/SHA256    a file sent ahead of its job
//	jobs/ID/title    what the job is doing
//	jobs/ID/files/   its script and pushed files, removed when it ends
//	jobs/ID/out/     what it leaves to be fetched
//	jobs/ID/log      its output
//	jobs/ID/status   its exit status, once it has ended
//	jobs/ID/reported there once a run has taken note of the outcome
package job

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"

	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

const (
	folderVariable = "rdma_work_dir"
	defaultFolder  = "/var/lib/rdmarun"
)

//go:embed job.sh
var functions script.File

// errOvertaken means that another run began a job after this one looked at the host.
var errOvertaken = errors.New("another run has started work on this host")

// Workspace is a host's jobs, as a run last saw them.
type Workspace struct {
	// Folder is private to the task's user. It may not exist yet, and its name
	// needs no quoting.
	Folder string

	host    *module.Host
	sysroot string
	// current is the last job that began, and title is set until it is reported.
	current, title string
	running        bool
	writable       bool
}

// Planner observes a host on which no job is running.
type Planner func(ctx context.Context, workspace *Workspace) (module.Plan, error)

// Plan returns plan's plan, made safe against other runs. A job that an earlier
// run left is waited for and reported first. If another run begins a job between
// the plan and its first Run, the host is planned again once that job has ended.
func Plan(ctx context.Context, host *module.Host, plan Planner) (module.Plan, error) {
	w, err := open(ctx, host)
	switch {
	case err != nil:
		return module.Plan{}, err
	case host.CheckMode && w.running:
		warning := fmt.Sprintf("an earlier run is still %s, so what this task would do is not known yet", w.title)
		return module.Plan{Result: module.Result{Skipped: true, Warnings: []string{warning}}}, nil
	case w.title != "" && !host.CheckMode:
		return w.postponed(plan), nil
	}
	planned, err := w.attempt(ctx, plan)
	if errors.Is(err, errOvertaken) && !host.CheckMode {
		return w.postponed(plan), nil
	}
	if w.title != "" {
		planned.Result.Warnings = append(planned.Result.Warnings, "an earlier run was cut off while "+w.title+"; its log is "+w.jobFolder(w.current)+"/log")
	}
	if apply := planned.Apply; apply != nil {
		planned.Apply = func(ctx context.Context, result *module.Result) error {
			if err := apply(ctx, result); !errors.Is(err, errOvertaken) {
				return err
			}
			return w.replan(ctx, plan, result)
		}
	}
	return planned, err
}

func (w *Workspace) postponed(plan Planner) module.Plan {
	return module.Plan{Apply: func(ctx context.Context, result *module.Result) error { return w.replan(ctx, plan, result) }}
}

// attempt does not blame a host for what was seen while another run's job began:
// a card that is being burned cannot be queried.
func (w *Workspace) attempt(ctx context.Context, plan Planner) (module.Plan, error) {
	planned, err := plan(ctx, w)
	if err != nil && !errors.Is(err, transport.ErrUnreachable) {
		if now := *w; now.look(ctx) == nil && now.current != w.current {
			err = errOvertaken
		}
	}
	return planned, err
}

// replan settles the last job of another run, then plans and applies afresh.
func (w *Workspace) replan(ctx context.Context, plan Planner, result *module.Result) error {
	const mostAttempts = 10
	var notes []string
	// A job that this run adopts counts as its change, so that handlers run.
	adopted := false
	for range mostAttempts {
		if err := w.look(ctx); err != nil {
			return err
		}
		if w.title != "" {
			note, err := w.settle(ctx)
			if err != nil {
				return err
			}
			notes, adopted = append(notes, note), true
			continue
		}
		planned, err := w.attempt(ctx, plan)
		*result = planned.Result
		result.Warnings = slices.Concat(notes, result.Warnings)
		result.Changed = adopted || err == nil && planned.Apply != nil
		if err == nil && planned.Apply != nil {
			err = planned.Apply(ctx, result)
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return errOvertaken
}

func (w *Workspace) settle(ctx context.Context) (note string, err error) {
	title := w.title
	if w.running {
		w.host.Progress.Warn(fmt.Sprintf("%s: waiting for another run's job, which is %s", w.host.Name, title))
	}
	outcome, err := w.await(ctx, w.current, Job{Title: title})
	switch {
	case err != nil:
		return "", err
	case outcome.Status == 0:
		return fmt.Sprintf("another run's job finished %s", title), nil
	}
	return fmt.Sprintf("another run's job failed: %v", outcome.Err()), nil
}

// Running returns what the host's job is doing, or "" if none is running.
func Running(ctx context.Context, host *module.Host) (title string, err error) {
	w, err := open(ctx, host)
	if err != nil || !w.running {
		return "", err
	}
	return w.title, nil
}

func open(ctx context.Context, host *module.Host) (*Workspace, error) {
	sysroot, err := host.Sysroot()
	if err != nil {
		return nil, err
	}
	folder, err := host.Setting(folderVariable, defaultFolder)
	if err != nil {
		return nil, err
	}
	// The vendor's installers do not quote their paths.
	if !path.IsAbs(folder) || transport.Quote(folder) != folder || path.Clean(folder) == "/" {
		return nil, fmt.Errorf("%s must be the absolute path of a folder of its own, without spaces or special characters, not %q", folderVariable, folder)
	}
	w := &Workspace{Folder: path.Clean(folder), host: host, sysroot: sysroot}
	return w, w.look(ctx)
}

func (w *Workspace) look(ctx context.Context) error {
	output, err := w.call(ctx, "looking for an earlier job", "look")
	if err != nil {
		return err
	}
	said := answer.Parse(output)
	w.current, w.title = said.Text("current"), said.Text("title")
	w.running, w.writable = said.Has("running"), said.Has("writable")
	return nil
}

// Writable returns an error if the task's user cannot run jobs on the host.
func (w *Workspace) Writable() error {
	if w.writable {
		return nil
	}
	return fmt.Errorf("%s cannot be written: this task needs root (become: true), or %s set to a writable place", w.Folder, folderVariable)
}

func (w *Workspace) jobFolder(id string) string { return w.Folder + "/jobs/" + id }

// call runs one of the functions of job.sh.
func (w *Workspace) call(ctx context.Context, doing string, words ...string) (string, error) {
	return w.host.Output(ctx, doing, script.SystemPath+answer.Writer+functions.With("work", w.Folder, "root", w.sysroot)+transport.Quote(words...))
}

// LockFile returns the file that a running job holds with flock. While a reader
// holds it shared, no job begins.
func LockFile(host *module.Host) (string, error) {
	folder, err := host.Setting(folderVariable, defaultFolder)
	return path.Join(folder, "lock"), err
}
