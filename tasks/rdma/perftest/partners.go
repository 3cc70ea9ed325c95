package perftest

import (
	"context"
	"maps"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/validation"
)

// recruit selects the members' ports together with those of as few partners as
// they need. It reaches no more hosts than it must.
func recruit(ctx context.Context, fleet module.Fleet, members []*host, shared Shared) (rdma.Selection, []*host) {
	listed := map[string]bool{}
	for _, h := range members {
		listed[h.Name] = true
	}
	for _, absent := range fleet.Absent {
		listed[absent.Name] = true
	}
	offered := lists.Filter(shared.Partners, func(name string) bool { return !listed[name] })
	// A batch of a rollout has seen only its own hosts' switches.
	attached := fleet.Past.Cables()
	maps.Copy(attached, fleet.Known.Topology.ByPort())
	offered = topology.NearnessOf(attached, topology.NeighboursOf(fleet.Known.Topology)).Order(offered, namesOf(members))
	var names []string
	for _, name := range soundFirst(fleet, offered) {
		if !listed[name] {
			names, listed[name] = append(names, name), true
		}
	}
	names = Available(ctx, fleet, names)
	var reached []*host
	selection, wanted := rdma.SelectWithPartners(candidates(members), nil, shared.Tool)
	for wanted > 0 && len(reached) < len(names) && ctx.Err() == nil {
		// The steps grow, so that a long list of useless hosts is soon got through.
		rest := names[len(reached):]
		var next []*host
		for _, name := range rest[:min(len(rest), max(wanted, len(reached)/2))] {
			h := &host{}
			if h.Host, h.Err = fleet.Reach(name); h.Err != nil {
				h.Host = &module.Host{Name: name}
			}
			h.On, next = h.Host, append(next, h)
		}
		admitPartners(ctx, fleet.Slurm, next)
		module.InParallel(next, func(h *host) {
			if h.Err == nil {
				h.Err = h.prepareAsPartner(ctx, shared)
			}
		})
		validation.RecallPorts(fleet, candidates(next))
		reached = append(reached, next...)
		selection, wanted = rdma.SelectWithPartners(candidates(members), candidates(reached), shared.Tool)
	}
	skipped := lists.Filter(reached, func(h *host) bool { return h.Err != nil })
	validation.WarnOfFirst(fleet, "rdma_perftest: partners left out: ", lists.Map(skipped, func(h *host) string { return h.Name + ": " + h.Err.Error() }))
	return selection, slices.DeleteFunc(reached, func(h *host) bool { return !selection.Partners[h.Name] })
}

// soundFirst puts last the hosts that are known to be at fault, which would cost each batch its retests.
func soundFirst(fleet module.Fleet, names []string) []string {
	failures := lists.Filter(slices.Concat(fleet.Known.Findings, fleet.Past.OpenFaults()), record.Finding.Fails)
	faulty := lists.Set(lists.FlatMap(failures, func(f record.Finding) []string { return f.Hosts }))
	return slices.Concat(lists.Filter(names, func(name string) bool { return !faulty[name] }), lists.Filter(names, func(name string) bool { return faulty[name] }))
}

func (h *host) prepareAsPartner(ctx context.Context, shared Shared) error {
	err := validation.RefuseBusy(ctx, h.Host)
	if err == nil {
		h.IdlePrograms, err = disruption.IdlePrograms(h.Host)
	}
	if err != nil {
		return err
	}
	h.Watched = true
	h.Vars = validation.ReadVariables(h.Variables.Lookup)
	if h.Args.Devices, err = h.Vars.Devices, h.Vars.Err(validation.Devices); err != nil {
		return err
	}
	if h.Args.GPUs, err = module.Variable[gpuChoice](h.Host, "rdma_perftest_gpus"); err != nil {
		return err
	}
	return h.prepare(ctx, module.Fleet{}, shared)
}
