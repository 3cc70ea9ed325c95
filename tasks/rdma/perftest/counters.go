package perftest

import (
	"context"
	"time"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/tasks/host/counters"
)

// readCounters returns the counters of some of the host's ports. Those of a host
// that does not answer are unknown, and the test itself will find out why.
func (h *host) readCounters(ctx context.Context, ports []*rdma.Port, moment string, timeout time.Duration) map[*rdma.Port]rdma.Counters {
	if h.whyOut() != "" {
		return nil
	}
	read, _ := counters.Read(ctx, h.Host, ports, rdma.CounterNames(), moment, timeout)
	return read
}

// runCounted runs a round between two readings of its ports' counters.
func (r *runner) runCounted(ctx context.Context, pairs []perftest.Pair, s seriesPlan) []perftest.Measurement {
	type meter struct {
		ports         []*rdma.Port
		before, after map[*rdma.Port]rdma.Counters
	}
	var hosts []*host
	meters, seen := map[string]*meter{}, map[*rdma.Port]bool{}
	for _, pair := range pairs {
		for _, port := range []*rdma.Port{pair.Client, pair.Server} {
			if meters[port.Host] == nil {
				meters[port.Host], hosts = &meter{}, append(hosts, r.hosts[port.Host])
			}
			if m := meters[port.Host]; !seen[port] {
				m.ports, seen[port] = append(m.ports, port), true
			}
		}
	}
	load := loads(pairs, s.Key())
	read := func(h *host, when string) map[*rdma.Port]rdma.Counters {
		return h.readCounters(ctx, meters[h.Name].ports, when+" "+load[h.Name], r.wait.answer)
	}
	module.InParallel(hosts, func(h *host) { meters[h.Name].before = read(h, "before") })
	outcomes := r.runRound(ctx, pairs, s)
	module.InParallel(hosts, func(h *host) { meters[h.Name].after = read(h, "after") })
	for i := range outcomes {
		for end, port := range []*rdma.Port{outcomes[i].Client, outcomes[i].Server} {
			m, reading := meters[port.Host], &outcomes[i].Readings[end]
			reading.Rises, reading.Saturated = m.after[port].Since(m.before[port])
		}
	}
	return outcomes
}

// startMeter reads the switches' counters that a round asks for. Its result reads them again, and returns their rises.
func (r *runner) startMeter(ctx context.Context, round perftest.Round) func() (sent, waited perftest.SwitchCounts) {
	read := func() (sent, waited perftest.SwitchCounts) {
		if round.Metered {
			sent = r.switches.Sent(ctx)
		}
		if round.Waits {
			waited = r.switches.Waited(ctx)
		}
		return sent, waited
	}
	sentBefore, waitedBefore := read()
	return func() (sent, waited perftest.SwitchCounts) {
		sent, waited = read()
		for end, count := range sent {
			if before, known := sentBefore[end]; known && count >= before {
				sent[end] = count - before
			} else {
				delete(sent, end)
			}
		}
		// The tool leaves out a wait of zero.
		for end, count := range waited {
			waited[end] = count - min(count, waitedBefore[end])
		}
		return sent, waited
	}
}
