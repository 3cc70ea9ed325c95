// Package watch holds rdma_watch. It only reads counters: internal/rdma/watch judges them.
package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/check"
	fabric "rdmarun/internal/rdma/topology"
	"rdmarun/internal/rdma/watch"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/counters"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/facts"
	"rdmarun/tasks/rdma/topology"
)

// Name is the module's.
const Name = "rdma_watch"

type arguments struct {
	Duration int `arg:"duration,seconds" default:"30" min:"1" max:"86400" doc:"How long to watch. The longest of the hosts' counts."`
}

// Module returns rdma_watch.
func Module() *module.Module {
	return module.NewFleet(module.Info{
		Name:    Name,
		Summary: "Watch the ports and links under a running job, and name those that stand out.",
		Details: "Reads the ports' counters twice, and after rdma_topology those of the InfiniBand switches too. " +
			"It judges waits, pause frames and retransmissions against those of the other busy ports, and link errors by themselves. " +
			"It sends no traffic, changes nothing, and runs in check mode.",
		Example:          "- rdma_topology:\n  become: true\n- rdma_watch:\n    duration: 2s\n",
		VariableDefaults: true,
	}, run)
}

type host struct {
	module.Member[arguments]
	vars          validation.Variables
	candidate     rdma.Candidate
	ports         []*rdma.Port
	before, after map[*rdma.Port]rdma.Counters
	err           error
}

func (h *host) inspect(ctx context.Context) {
	h.vars = validation.ReadVariables(h.Variables.Lookup)
	found, _, err := facts.Inspect(ctx, h.Host, "")
	h.candidate, h.err = h.vars.Candidate(found), cmp.Or(h.vars.Err(validation.Fabric, validation.Devices, validation.Unused, validation.Ignore), err)
}

func (h *host) read(ctx context.Context, moment string) (read map[*rdma.Port]rdma.Counters) {
	if h.err == nil {
		read, h.err = counters.Read(ctx, h.Host, h.ports, slices.Concat(rdma.CounterNames(), rdma.LoadCounters()), moment, facts.Timeout)
	}
	return read
}

// choose gives each host the active ports that a test would take.
func choose(fleet module.Fleet, hosts []*host) {
	candidates := lists.Map(hosts, func(h *host) rdma.Candidate { return h.candidate })
	validation.RecallPorts(fleet, candidates)
	selection := rdma.Select(candidates, "")
	selected := lists.Set(selection.Selected)
	for _, h := range hosts {
		h.ports = lists.Filter(h.candidate.Ports, func(port *rdma.Port) bool { return selected[port] && port.Active() })
		h.err = selection.Mistakes[h.Name]
	}
}

func run(ctx context.Context, fleet module.Fleet, members []module.Member[arguments]) (module.FleetResult, error) {
	var result module.FleetResult
	learnt := &result.Update
	for _, absent := range fleet.Absent {
		learnt.Untested = append(learnt.Untested, record.Untested{Host: absent.Name, Reason: absent.Reason})
	}
	hosts := lists.Map(members, func(m module.Member[arguments]) *host { return &host{Member: m} })
	module.InParallel(hosts, func(h *host) { h.inspect(ctx) })
	if read := lists.Filter(hosts, func(h *host) bool { return h.err == nil }); len(read) > 0 {
		choose(fleet, read)
		if err := observe(ctx, fleet, read, learnt); err != nil {
			return module.FleetResult{}, err
		}
	}
	result.Hosts = lists.Map(hosts, func(h *host) module.HostOutcome { return module.HostOutcome{Err: h.err} })
	learnt.CoverageShort = len(learnt.Untested) > 0
	// An earlier task may have listed them.
	listed := lists.Set(lists.Map(fleet.Known.Untested, record.Untested.Name))
	learnt.Untested = lists.Filter(learnt.Untested, func(u record.Untested) bool { return !listed[u.Name()] })
	return result, nil
}

func observe(ctx context.Context, fleet module.Fleet, hosts []*host, learnt *record.Update) error {
	switches := topology.NewWatch(hosts[0].Memo)
	seconds := slices.Max(lists.Map(hosts, func(h *host) int { return h.Args.Duration }))
	loads := switches.Loads(ctx)
	started := time.Now()
	module.InParallel(hosts, func(h *host) { h.before = h.read(ctx, "before the watch") })
	fleet.Progress.Tell("", []string{fmt.Sprintf("watching the counters for %s, and sending no traffic", clock.Seconds(seconds))})
	if err := clock.Sleep(ctx, clock.Seconds(seconds)); err != nil {
		return err
	}
	period := watch.Period{Seconds: time.Since(started).Seconds(), Routes: switches.Routes()}
	module.InParallel(hosts, func(h *host) { h.after = h.read(ctx, "after the watch") })
	period.Switches = fabric.Rises(loads, switches.Loads(ctx))
	ignores := check.Ignores{}
	for _, h := range hosts {
		ignores[h.Name] = h.vars.Ignore
		h.candidate.Enter(learnt)
		period.Ports = append(period.Ports, h.rises(learnt)...)
	}
	seen, findings := period.Judge()
	findings, ignored := ignores.Sift(findings)
	learnt.Watch, learnt.Findings = seen, slices.Concat(findings, check.IgnoredFinding(ignored), switches.Errors(ctx, time.Now()))
	return ctx.Err()
}

// rises returns those of the host's ports, and lists as untested what has none.
func (h *host) rises(learnt *record.Update) (ports []watch.Port) {
	if len(h.ports) == 0 {
		learnt.Untested = append(learnt.Untested, record.Untested{Host: h.Name, Reason: "it has no active fabric port"})
	}
	for _, port := range h.ports {
		if rises, saturated := h.after[port].Since(h.before[port]); len(rises) > 0 {
			ports = append(ports, watch.Port{Port: port, Rises: rises, Saturated: saturated})
		} else {
			learnt.Untested = append(learnt.Untested, record.Untested{Host: h.Name, Port: port.ID(), Reason: "its counters cannot be read"})
		}
	}
	return ports
}
