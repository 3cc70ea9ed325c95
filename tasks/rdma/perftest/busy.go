package perftest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/record"
	"rdmarun/internal/slurm"
	"rdmarun/tasks/host/traffic"
)

// admit prepares the members that may be measured, and returns the others as absent.
func admit(ctx context.Context, fleet module.Fleet, members []*host, shared Shared) (admitted []*host, left []module.Absent, err error) {
	if err := traffic.Admit(ctx, fleet.Slurm, guardsOf(members)); err != nil {
		return nil, nil, err
	}
	for _, h := range members {
		if h.Busy == "" {
			admitted = append(admitted, h)
		} else {
			left = append(left, module.Absent{Name: h.Name, Reason: h.Busy})
		}
	}
	module.InParallel(admitted, func(h *host) {
		if h.Err == nil {
			h.Err = h.prepare(ctx, fleet, shared)
		}
	})
	return admitted, left, nil
}

func guardsOf(hosts []*host) []*traffic.Guard {
	return lists.Map(hosts, func(h *host) *traffic.Guard { return &h.Guard })
}

// lockTraffic takes the locks of the hosts that will be tested.
func lockTraffic(ctx context.Context, fleet module.Fleet, chosen choice, wait time.Duration) (unlock func()) {
	tested := map[string]bool{}
	for _, rail := range chosen.Rails {
		for _, port := range rail.Ports {
			tested[port.Host] = true
		}
	}
	return traffic.Lock(ctx, fleet, guardsOf(lists.Filter(chosen.hosts, func(h *host) bool { return h.Err == nil && tested[h.Name] })), wait)
}

// yieldToJobs takes out the hosts on which a job began during a round. Their tests
// of that round are void, as they may have shared the link with it.
func (r *runner) yieldToJobs(ctx context.Context, outcomes []perftest.Measurement) {
	traffic.LookAgain(ctx, guardsOf(slices.Collect(maps.Values(r.hosts))), r.wait.answer)
	for i, o := range outcomes {
		for _, h := range []*host{r.hosts[o.Client.Host], r.hosts[o.Server.Host]} {
			if h.Busy != "" {
				outcomes[i] = perftest.Measurement{Pair: o.Pair, Void: true, Error: "a job began on " + h.Name + " during the test"}
			}
		}
	}
}

func markBusy(untested []record.Untested, hosts []*host) {
	busy := lists.Set(namesOf(lists.Filter(hosts, func(h *host) bool { return h.Busy != "" })))
	for i := range untested {
		untested[i].Busy = busy[untested[i].Host]
	}
}

// Available drops the partners that Slurm would refuse, before any is reached.
func Available(ctx context.Context, fleet module.Fleet, names []string) []string {
	refused, err := fleet.Slurm.Vet(ctx, names, slurm.Partner)
	if err != nil {
		fleet.Progress.Warn("no partner is known to be idle: " + err.Error())
		return nil
	}
	free := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return refused[name] != "" })
	if len(free) == 0 && len(names) > 0 {
		fleet.Progress.Warn("Slurm has no partner to spare (" + names[0] + ": " + refused[names[0]] + ")")
	}
	return free
}

// admitPartners allocates partners if the run is to, and sets err on those that it may not use.
func admitPartners(ctx context.Context, session *slurm.Session, partners []*host) {
	partners = slices.DeleteFunc(slices.Clone(partners), func(h *host) bool { return h.Err != nil })
	refused, err := session.Admit(ctx, namesOf(partners), slurm.Partner)
	for _, h := range partners {
		h.Err = cmp.Or(err, refused.Err(h.Name))
	}
}

func namesOf(hosts []*host) []string { return lists.Map(hosts, func(h *host) string { return h.Name }) }
