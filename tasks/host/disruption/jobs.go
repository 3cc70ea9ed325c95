package disruption

import (
	"context"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/sysroot"
)

// jobsScript prints a line for each step of a Slurm job. It expects $root.
const jobsScript = `
named() { (cd "$root/proc" 2>/dev/null && grep -lxsE "$1" [0-9]*/comm); }
for file in $(named slurmstepd); do
	echo "step $(tr '\0\n' '  ' <"$root/proc/${file%/comm}/cmdline")"
done 2>/dev/null
`

// Jobs returns the Slurm jobs of others that have a step on the host, and whether it runs slurmd.
func Jobs(ctx context.Context, host *module.Host) (jobs []string, isNode bool, err error) {
	output, err := sysroot.Output(ctx, host, "looking for Slurm jobs", jobsScript+`[ -z "$(named slurmd)" ] || echo node`)
	return parseUsers(output).foreignJobs(host.Slurm.OwnJobs()), strings.HasSuffix(output, "node\n"), err
}

func (u users) foreignJobs(own []string) []string {
	return slices.DeleteFunc(slices.Clone(u.jobs), func(id string) bool { return slices.Contains(own, id) })
}
