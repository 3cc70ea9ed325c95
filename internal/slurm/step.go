package slurm

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/transport"
)

// Steps starts MPI programs in the jobs that a run holds, or runs in. A nil one has no job.
type Steps struct {
	// Run runs a command where the allocation was made.
	Run     Runner
	cluster *Cluster
	held    []string
	plugin  string
}

// Steps returns nil for a run without a job. It may be asked of a nil session, since the run may still be inside one.
func (s *Session) Steps(ctx context.Context) (*Steps, error) {
	client, held := NewClient(&transport.Dialer{}, transport.Target{Local: true}), []string{os.Getenv("SLURM_JOB_ID")}
	if s != nil && s.client != nil {
		s.mutex.Lock()
		client, held = s.client, s.held()
		s.mutex.Unlock()
	}
	if cmp.Or(held...) == "" {
		return nil, nil //nolint:nilnil // a nil one may be used
	}
	cluster, err := client.lookWithJobs(ctx)
	if err != nil {
		return nil, err
	}
	// Older releases print the list as an error.
	listed, err := client.Run(ctx, transport.Command{Script: "srun --mpi=list 2>&1", Timeout: commandTimeout})
	steps := &Steps{Run: client.Run, cluster: cluster, held: held, plugin: "pmi2"}
	if strings.Contains(string(listed.Stdout), "pmix") {
		steps.plugin = "pmix"
	}
	return steps, failure("srun", listed, err)
}

// Job returns the id of the one that has the host, or "".
func (s *Steps) Job(host string) string {
	if s == nil || s.cluster.node(host) == nil {
		return ""
	}
	return cmp.Or(lists.Filter(s.cluster.node(host).jobs, func(id string) bool { return slices.Contains(s.held, id) })...)
}

// Command returns the words that go before a program, to run so many ranks of it on each of the hosts of one job.
func (s *Steps) Command(hosts []string, ranks int, limit time.Duration) []string {
	nodes := lists.Map(hosts, func(host string) string { return s.cluster.node(host).Name })
	return []string{
		"srun", "--jobid=" + s.Job(hosts[0]), "--mpi=" + s.plugin, "--nodes=" + strconv.Itoa(len(nodes)), "--nodelist=" + strings.Join(nodes, ","),
		"--ntasks=" + strconv.Itoa(ranks*len(nodes)), "--ntasks-per-node=" + strconv.Itoa(ranks), "--distribution=block", "--cpu-bind=none", "--overlap", "--whole",
		"--kill-on-bad-exit=1", "--export=ALL", "--chdir=/", "--time=" + strconv.Itoa(int(limit.Minutes())+1),
	}
}
