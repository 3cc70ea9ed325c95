// Package diagnostics holds rdma_diagnostics, which gathers what a vendor or an
// expert would ask for from the hosts that a run found at fault.
package diagnostics

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/source"
)

type arguments struct {
	Dest           string   `arg:"dest" default:"." doc:"The folder for the archive, on the control machine."`
	Hosts          []string `arg:"hosts" doc:"Inventory hosts to gather from, in place of the culprits."`
	Always         bool     `arg:"always" doc:"Write an archive even if the run has found nothing wrong, as to replay a pass that you doubt."`
	Include        []string `arg:"include" choices:"ibdiagnet,routes,ibping,tcpdump" doc:"What else to gather. These load the fabric or capture traffic."`
	MaxHosts       int      `arg:"max_hosts" default:"16" min:"1" doc:"The most culprits to gather from, the gravest first."`
	MaxMB          float64  `arg:"max_mb" default:"8" min:"0.001" max:"256" doc:"The MiB to keep of each tool's output."`
	Timeout        float64  `arg:"timeout,seconds" default:"60" min:"1" max:"3600" doc:"Seconds that each tool may take; ibdiagnet gets ten times as long."`
	CaptureSeconds float64  `arg:"capture_seconds,seconds" default:"10" min:"1" max:"600" doc:"How long tcpdump runs on each port."`
	SnapLength     int      `arg:"snap_length" default:"128" min:"64" max:"4352" doc:"The bytes that tcpdump keeps of each packet."`
}

func (a arguments) includes(extra string) bool { return slices.Contains(a.Include, extra) }

func (a arguments) mostBytes() int { return int(a.MaxMB * (1 << 20)) }

// Module returns rdma_diagnostics.
func Module() *module.Module {
	return module.NewFleet(module.Info{
		Name:    "rdma_diagnostics",
		Summary: "Gather one archive from the hosts that the run has found at fault.",
		Details: "Takes ibstat, ibv_devinfo, lspci, dmesg, mlxlink, the counters and the OpenSM log from the culprits of the findings so far, " +
			"and from the suspects of an inconclusive one, and adds the findings, perftest's raw output, and every host's answers for rdmarun replay. " +
			"The archive's index says how each tool ended; a missing one is no error. " +
			"Nothing stays on the hosts. If the run has found nothing wrong it does nothing, and check mode skips it.\n\n" +
			"The arguments of the first host apply. The archive is private to you and never replaces another. " +
			"A registered result has its path, or null, and the hosts in it.",
		Example: "- rdma_perftest:\n- rdma_diagnostics:\n    dest: cases\n    include: [routes, ibping]\n  become: true\n",

		VariableDefaults: true, Records: judges().Names(),
	}, run)
}

func run(ctx context.Context, fleet module.Fleet, members []module.Member[arguments]) (module.FleetResult, error) {
	if len(members) == 0 {
		return module.FleetResult{}, nil
	}
	g := &gathering{arguments: members[0].Args, fleet: fleet, known: fleet.Known}
	g.members = lists.Map(members, func(m module.Member[arguments]) *module.Host { return m.Host })
	targets, err := g.targets()
	if err != nil {
		return module.FleetResult{}, err
	}
	var result module.FleetResult
	var outcome module.Result
	outcome.Set("path", nil)
	outcome.Set("hosts", []string{})
	switch {
	case len(targets) == 0 && !g.Always && !amiss(g.known):
		outcome.Message = "no host is at fault, so nothing was gathered"
	case members[0].CheckMode:
		outcome.Skipped, outcome.Message = true, "would gather from "+cmp.Or(hostlist.Fold(names(targets)), "no host")
	default:
		path, err := g.write(ctx, targets)
		if err != nil {
			return module.FleetResult{}, err
		}
		gathered := names(slices.DeleteFunc(targets, func(t *target) bool { return t.err != nil }))
		outcome.Set("path", path)
		outcome.Set("hosts", gathered)
		outcome.Message = "wrote the run's answers into " + path
		if len(targets) > 0 {
			outcome.Message = fmt.Sprintf("gathered from %s into %s", cmp.Or(hostlist.Fold(gathered), "no host"), path)
		}
		result.Update.Diagnostics = []string{path}
	}
	for range members {
		own := outcome
		own.Values = outcome.Values.Clone()
		result.Hosts = append(result.Hosts, module.HostOutcome{Result: own})
	}
	return result, nil
}

// amiss reports whether the run has found something wrong, though it may name no host.
func amiss(known *record.Record) bool {
	return known.Run.CoverageShort || slices.ContainsFunc(known.Findings, func(f record.Finding) bool { return f.Severity != record.SeverityInfo })
}

// gathering is one run of the module.
type gathering struct {
	arguments
	fleet   module.Fleet
	known   *record.Record
	members []*module.Host
	archive *archive

	// scanned holds the subnets whose fabric-wide tools some host has taken on.
	scanned sync.Map
	// pinging lets one ibping run at a time, since they may share a client.
	pinging sync.Mutex
	peers   func() []peer
}

func (g *gathering) write(ctx context.Context, targets []*target) (path string, err error) {
	// Each host holds one tool's output in memory.
	const mostAtOnce = 16
	if g.archive, err = newArchive(source.ExpandHome(g.Dest), g.known.Run.ID); err != nil {
		return "", fmt.Errorf("cannot write an archive to %q: %w", g.Dest, err)
	}
	defer g.archive.discard()
	g.peers = sync.OnceValue(func() []peer { return g.findPeers(ctx, targets) })
	g.addRecord()
	g.addAnswers()
	var group sync.WaitGroup
	slots := make(chan struct{}, mostAtOnce)
	for _, t := range targets {
		slots <- struct{}{}
		group.Go(func() {
			g.visit(ctx, t)
			<-slots
		})
	}
	group.Wait()
	g.addManagerLogs(ctx, targets)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	for _, t := range targets {
		if t.err != nil {
			g.archive.note(t.name, "not gathered: "+t.err.Error())
			g.fleet.Progress.Warn(fmt.Sprintf("rdma_diagnostics: %s: %v", t.name, t.err))
		}
	}
	if path, err = g.archive.finish(); err != nil {
		return "", fmt.Errorf("cannot write an archive to %q: %w", g.Dest, err)
	}
	return path, nil
}
