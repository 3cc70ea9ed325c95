package perftest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
)

// choice is what a task is to test.
type choice struct {
	rdma.Selection
	// hosts are the members and their partners.
	hosts []*host
	pairs [][2]*rdma.Port
}

func choose(ctx context.Context, fleet module.Fleet, members []*host, shared Shared) (c choice, err error) {
	var missed []record.Untested
	for _, absent := range fleet.Absent {
		missed = append(missed, record.Untested{Host: absent.Name, Reason: absent.Reason})
	}
	for _, h := range members {
		if h.Err != nil {
			missed = append(missed, record.Untested{Host: h.Name, Reason: h.Err.Error()})
		}
	}
	validation.RecallPorts(fleet, candidates(members))
	if len(shared.Partners) == 0 {
		c.Selection = rdma.Select(candidates(members), shared.Tool)
	} else {
		c.Selection, c.hosts = recruit(ctx, fleet, members, shared)
	}
	c.hosts, c.Untested = slices.Concat(members, c.hosts), append(missed, c.Untested...)
	for _, h := range c.hosts {
		h.Err = cmp.Or(c.Mistakes[h.Name], h.Err)
	}
	switch pattern := perftest.Pattern(shared.Pattern); {
	case len(shared.Pairs) > 0:
		c.pairs, err = c.KeepPairs(lists.Map(shared.Pairs, func(pair namedPair) [2]string { return pair }))
	case pattern == perftest.Loopback:
		c.Loop()
	case shared.Hub != "" && (pattern == perftest.Incast || pattern == perftest.OneToAll):
		if !slices.ContainsFunc(members, func(h *host) bool { return h.Name == shared.Hub && h.Err == nil }) {
			err = fmt.Errorf("hub: %q is not among the hosts that can be tested", shared.Hub)
		}
	}
	return c, err
}

func candidates(hosts []*host) []rdma.Candidate {
	var all []rdma.Candidate
	for _, h := range hosts {
		if h.Err == nil {
			candidate := h.Vars.Candidate(h.facts)
			candidate.Devices = h.Args.Devices
			all = append(all, candidate)
		}
	}
	return all
}
