package ofed

import (
	"context"
	"path/filepath"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/job"
)

// planStaging leaves out who uses the host, which matters only at the install.
func (t *ofedTask) planStaging(ctx context.Context, observed module.Result) (module.Plan, error) {
	var files []job.File
	for _, b := range []*bundle{t.driver, t.tools} {
		// Most hosts will get a rebuilt bundle, which does not exist yet.
		if b == nil || b == t.driver && t.rebuilds() {
			continue
		}
		source, err := t.host.Source(b.path)
		if err != nil {
			return module.Plan{Result: observed}, err
		}
		files = append(files, job.File{Name: filepath.Base(b.path), Source: source})
	}
	if t.driver != nil || t.tools != nil {
		if err := t.checkFitness(); err != nil {
			return module.Plan{Result: observed}, err
		}
	}
	return t.workspace.PlanStock(ctx, files, observed)
}
