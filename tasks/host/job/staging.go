package job

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/transport"
)

// PlanStaging plans to send files ahead of the jobs that will need them, so that
// those jobs send nothing. A job takes its files out of the staged folder.
func (w *Workspace) PlanStaging(ctx context.Context, files []File, observed module.Result) (module.Plan, error) {
	plan := module.Plan{Result: observed}
	plan.Result.Message = ""
	if len(files) == 0 {
		return plan, nil
	}
	if err := w.Writable(); err != nil {
		return plan, err
	}
	staged, err := w.call(ctx, "listing the staged files", "list_staged")
	if err != nil {
		return plan, err
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file File) bool { return strings.Contains(staged, file.Source.SHA256()) })
	if len(files) == 0 {
		return plan, nil
	}
	names := lists.Map(files, func(file File) string { return file.Name })
	plan.Result.Message = "stage " + strings.Join(names, ", ")
	plan.Apply = func(ctx context.Context, _ *module.Result) error {
		if _, err := w.call(ctx, "making room for staged files", "open_staged"); err != nil {
			return err
		}
		for _, file := range files {
			push := transport.Push{Source: file.Source, Path: w.Folder + "/staged/" + file.Source.SHA256(), Differs: true}
			push.Progress = func(sent, total int64) { w.host.Progress.Transferred(w.host.Name, file.Name, sent, total) }
			if _, err := w.host.Push(ctx, push); err != nil {
				return fmt.Errorf("staging %s: %w", file.Name, err)
			}
		}
		return nil
	}
	return plan, nil
}

// takeStaged moves those of files that were sent ahead into a job's folder. The
// push that follows checks them, and sends again one that is damaged.
func (w *Workspace) takeStaged(ctx context.Context, id string, files []File) error {
	if len(files) == 0 {
		return nil
	}
	words := []string{"take_staged", id}
	for _, file := range files {
		words = append(words, file.Source.SHA256(), file.Name)
	}
	_, err := w.call(ctx, "taking the staged files", words...)
	return err
}
