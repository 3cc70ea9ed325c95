// Package traffic keeps a test's traffic off the hosts that run a job or another test.
package traffic

import (
	"context"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/slurm"
	"rdmarun/tasks/host/disruption"
)

// Guard knows whether one host may be measured.
type Guard struct {
	On *module.Host
	// Root is its rdma_sysroot.
	Root string
	// AllowBusy measures it whatever it runs, and IdlePrograms are no work.
	AllowBusy    bool
	IdlePrograms []string
	// Err is set once the host has failed or is lost.
	Err      error
	Warnings []string
	// Busy says why the host must be left alone, and Watched is set where a job would make it so.
	Busy    string
	Watched bool
	// claim is the latest try at its traffic lock, and Barred says why that keeps it out of the tests.
	claim  *claim
	Barred string
	// otherPerftests are those that ran when its lock was taken, and is nil until then.
	otherPerftests map[disruption.Program]bool
}

// Admit allocates the hosts if the run is to, and finds those that are Busy.
func Admit(ctx context.Context, session *slurm.Session, hosts []*Guard) error {
	refused, err := session.Admit(ctx, namesOf(hosts), slurm.Subject)
	if err != nil {
		return err
	}
	module.InParallel(hosts, func(h *Guard) {
		if h.AllowBusy {
			session.Share(h.On.Name)
		} else if h.Busy = refused[h.On.Name]; h.Busy == "" {
			h.Err = h.lookForJobs(ctx)
		}
	})
	return nil
}

// LookAgain finds the hosts on which a job has begun.
func LookAgain(ctx context.Context, hosts []*Guard, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	module.InParallel(lists.Filter(hosts, func(h *Guard) bool { return h.Watched && h.WhyOut() == "" }), func(h *Guard) {
		_ = h.lookForJobs(ctx) // The next test finds out why a host does not answer.
	})
}

// lookForJobs asks the host itself, which needs neither a flag nor a scheduler's commands.
// Other perftests are left to the traffic lock, which waits for them, unless they began after it was taken.
func (h *Guard) lookForJobs(ctx context.Context) error {
	work, err := disruption.FindWork(ctx, h.On, h.IdlePrograms)
	perftests := lists.Set(lists.Filter(work.Programs, disruption.Program.Perftest))
	work.Programs = lists.Filter(work.Programs, func(p disruption.Program) bool {
		return !p.Perftest() || h.otherPerftests != nil && !h.otherPerftests[p]
	})
	if h.claim != nil && h.otherPerftests == nil && err == nil {
		h.otherPerftests = perftests
	}
	h.Watched, h.Busy = true, work.Reason()
	return err
}

// WhyOut says why the host can take no further test, or is "".
func (h *Guard) WhyOut() string {
	switch {
	case h.Err != nil:
		return "the host was lost: " + h.Err.Error()
	case h.Barred != "":
		return h.Barred
	case h.claim.lost():
		return "its traffic lock ended with a lost connection"
	}
	return h.Busy
}

func namesOf(hosts []*Guard) []string {
	return lists.Map(hosts, func(h *Guard) string { return h.On.Name })
}
