package disruption

import (
	"context"
	_ "embed"
	"slices"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysroot"
)

//go:embed jobs.sh
var jobsScript script.File

// Jobs returns the Slurm jobs of others that have a step on the host, and whether it runs slurmd.
func Jobs(ctx context.Context, host *module.Host) (jobs []string, isNode bool, err error) {
	said, err := sysroot.Ask(ctx, host, "looking for Slurm jobs", jobsScript.Text()+`[ -z "$(named slurmd)" ] || say node`)
	return parseUsers(said).foreignJobs(host.Slurm.OwnJobs()), said.Has("node"), err
}

func (u users) foreignJobs(own []string) []string {
	return slices.DeleteFunc(slices.Clone(u.jobs), func(id string) bool { return slices.Contains(own, id) })
}
