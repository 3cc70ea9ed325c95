package disruption

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/slurm"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed jobs.sh
var jobsScript script.File

//go:embed programs.sh
var programsScript script.File

// longestName is how much the kernel keeps of a program's name.
const longestName = 15

// standing programs have a device open on hosts that run no job: those that manage or watch the
// fabric, and file systems, which count as little as Lustre does. A restart would still harm them.
var standing = regexp.MustCompile(`^(nv-hostengine|sharp_am|sharpd|clx|dts|ovs-vswitchd|.*exporter|` +
	`mmfsd|wekanode|beegfs-.*|daos_agent|daos_engine|glusterfsd?|ceph-.*)$`)

var perftests = regexp.MustCompile(`^(ib_(write|read|send|atomic)_(bw|lat)|raw_ethernet_.*)$`)

// Program is a process that has an RDMA device open.
type Program struct {
	PID, Name string
	// dormant marks the main process of a system service that has nothing to send with.
	dormant bool
}

func (p Program) String() string { return fmt.Sprintf("%s (pid %s)", p.Name, p.PID) }

// Perftest reports whether the program is one of perftest's.
func (p Program) Perftest() bool { return perftests.MatchString(p.Name) }

func parsePrograms(said answer.Answer) (programs []Program) {
	for _, pid := range lists.Distinct(said["process"]) {
		if names := said["name "+pid]; len(names) > 0 && names[0] != "" && !slices.Contains(housekeepers, names[0]) {
			programs = append(programs, Program{pid, names[0], said.Has("service "+pid) && !said.Has("domain "+pid)})
		}
	}
	return programs
}

// Work is what a test's traffic would disturb, and be disturbed by. A mount or a
// subnet manager is none, since idle hosts have them too.
type Work struct {
	// Jobs are the Slurm jobs of others that have a step on the host.
	Jobs     []string
	Programs []Program
}

// Reason says why the host is busy, or "".
func (w Work) Reason() string {
	switch {
	case len(w.Jobs) > 0:
		return slurm.Busy(w.Jobs)
	case len(w.Programs) > 0:
		return "it is busy: RDMA is in use by " + abridged(lists.Map(w.Programs, Program.String))
	}
	return ""
}

// FindWork asks the host. idle names more programs that are no work.
func FindWork(ctx context.Context, host *module.Host, idle []string) (Work, error) {
	const doing = "looking for jobs"
	root, err := host.Sysroot()
	if err != nil {
		return Work{}, err
	}
	// It is asked after every round.
	result, err := host.Ask(ctx, module.Question{Topic: doing, Command: transport.Command{
		Script: script.SystemPath + answer.Writer + jobsScript.With("root", root) + programsScript.Text() + "say end", Environment: []string{"LC_ALL=C"}, Brief: true,
	}})
	output, err := module.OutputOf(doing, result, err)
	return workOf(parseUsers(answer.Parse(output)), host.Slurm.OwnJobs(), idle), err
}

func workOf(u users, ownJobs, idle []string) Work {
	return Work{u.foreignJobs(ownJobs), lists.Filter(u.programs, func(p Program) bool {
		return !p.dormant && !p.managesNVLink() && !standing.MatchString(p.Name) &&
			!slices.ContainsFunc(idle, func(name string) bool { return name[:min(len(name), longestName)] == p.Name })
	})}
}

// IdlePrograms reads the variable that stands for rdma_perftest's argument on a host outside its task.
func IdlePrograms(host *module.Host) ([]string, error) {
	return module.Variable[[]string](host, "rdma_perftest_idle_programs")
}

// Busy says why a host cannot be a test's partner, or "".
func Busy(ctx context.Context, host *module.Host) (string, error) {
	idle, err := IdlePrograms(host)
	if err != nil {
		return "", err
	}
	work, err := FindWork(ctx, host, idle)
	return work.Reason(), err
}

func (u users) foreignJobs(own []string) []string {
	return slices.DeleteFunc(slices.Clone(u.jobs), func(id string) bool { return slices.Contains(own, id) })
}
