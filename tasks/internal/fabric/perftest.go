package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/rdma/survey"
	"rdmarun/internal/record"
	"rdmarun/internal/slurm"
	"rdmarun/tasks/internal/clock"
)

func perftestModule(wait patience) *module.Module {
	return module.NewFleet(module.Info{
		Name:    "rdma_perftest",
		Summary: "Measure every RDMA port in both directions, and name the ones at fault.",
		Details: "Pairs the ports of the play's hosts within each fabric and rail, runs perftest on all pairs of a round at once, " +
			"and judges each figure against what the link and the PCIe slot allow. A port is blamed only on local evidence, " +
			"or after failing with three partners that passed with others. Error counters are read before and after each test. " +
			"After rdma_topology it pairs within switches and samples the links between them; after rdma_check it puts slow tests under " +
			"the causes found. It changes nothing, and check mode skips it. A host that runs a Slurm job is left untested.\n\n" +
			"All arguments but devices, gpus, allow_busy and fatal must be " +
			"the same on every host. The variable rdma_fabric labels a host's fabric, or maps its devices to labels, and " +
			"rdma_control_address is where other hosts reach it over TCP. A registered result has the host's tests and findings.",
		Example: "- rdma_perftest:\n- rdma_perftest:\n    tool: ib_write_lat\n    max_latency_us: 3\n    fatal: true\n" +
			"- rdma_perftest:\n    variants:\n      - relaxed_ordering: true\n      - relaxed_ordering: false\n",

		VariableDefaults: true, RestsOn: recheck.Variables(),
	}, func(ctx context.Context, fleet module.Fleet, members []module.Member[perftestArguments]) (module.FleetResult, error) {
		return measure(ctx, fleet, members, wait)
	})
}

func measure(ctx context.Context, fleet module.Fleet, members []module.Member[perftestArguments], wait patience) (module.FleetResult, error) {
	hosts := make([]*host, len(members))
	var acting []module.Member[perftestArguments]
	var present []*host
	for i, member := range members {
		hosts[i] = &host{Member: member}
		if !member.CheckMode {
			acting, present = append(acting, member), append(present, hosts[i])
		}
	}
	if len(acting) == 0 && len(members) > 0 {
		return outcomes(hosts, record.Fabric{}, nil), nil
	}
	if len(acting) == 0 {
		var ledger survey.Ledger
		for _, absent := range fleet.Absent {
			ledger.Miss(absent.Name, absent.Reason)
		}
		fabric := ledger.Fabric(100)
		fabric.Untested = notYetListed(fleet, fabric.Untested)
		return module.FleetResult{Fabric: fabric}, nil
	}
	shared, err := sharedArguments(acting)
	if err != nil {
		return module.FleetResult{}, err
	}
	// A variable serves every task, so a limit from one is no mistake.
	if unused := shared.unusedLimit(); unused != "" {
		if _, defined, _ := acting[0].Variables.Lookup("rdma_perftest_" + unused); !defined {
			fleet.Progress.Warn(fmt.Sprintf("rdma_perftest: %s does not apply to %s", unused, shared.Tool))
		}
	}

	ctx, done := slurm.From(ctx).Guard(ctx)
	defer done()
	present, left, err := admit(ctx, present, shared)
	if err != nil {
		return module.FleetResult{}, err
	}
	fleet.Absent = slices.Concat(fleet.Absent, left)
	chosen, err := choose(ctx, fleet, present, shared)
	if err != nil {
		return module.FleetResult{}, err
	}
	var read record.Fabric
	for _, h := range chosen.hosts {
		if h.facts != nil {
			h.facts.Enter(&read)
		}
	}
	var ledger survey.Ledger
	known := background(fleet, chosen.hosts)
	ledger.Open(chosen.Selection, known)
	r := newRunner(chosen.hosts, fleet, shared.ControlPorts, wait)
	if shared.Lock {
		defer lockTraffic(ctx, fleet, chosen, clock.Seconds(shared.LockWait))()
		r.yieldToJobs(ctx, nil) // the wait may have been long
	}
	for _, variants := range shared.plan() {
		variants[0].Pairs = chosen.pairs
		r.runSize(ctx, &ledger, variants)
	}
	fabric := ledger.Fabric(shared.MinCoverage)
	fabric.Ports, fabric.Systems = read.Ports, read.Systems
	fabric.Findings = fleet.Known.Acknowledge(Recall(fleet, fabric, known.Ignore))
	result := outcomes(hosts, fabric, chosen.Partners)
	result.Fabric.Untested = notYetListed(fleet, fabric.Untested)
	result.References = softReferences(chosen.hosts, shared, fabric.Tests)
	return result, cmp.Or(slurm.From(ctx).Lost(), ctx.Err())
}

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
		if h.err != nil {
			missed = append(missed, record.Untested{Host: h.Name, Reason: h.err.Error()})
		}
	}
	MarkSubnets(fleet, candidates(members))
	if len(shared.Partners) == 0 {
		c.Selection = rdma.Select(candidates(members), shared.Tool)
	} else {
		c.Selection, c.hosts = recruit(ctx, fleet, members, shared)
	}
	c.hosts, c.Untested = slices.Concat(members, c.hosts), append(missed, c.Untested...)
	for _, h := range c.hosts {
		h.err = cmp.Or(c.Mistakes[h.Name], h.err)
	}
	switch pattern := survey.Pattern(shared.Pattern); {
	case len(shared.Pairs) > 0:
		names := make([][2]string, len(shared.Pairs))
		for i, pair := range shared.Pairs {
			names[i] = pair
		}
		c.pairs, err = c.KeepPairs(names)
	case pattern == survey.Loopback:
		c.Loop()
	case shared.Hub != "" && (pattern == survey.Incast || pattern == survey.OneToAll):
		if !slices.ContainsFunc(members, func(h *host) bool { return h.Name == shared.Hub && h.err == nil }) {
			err = fmt.Errorf("hub: %q is not among the hosts that can be tested", shared.Hub)
		}
	}
	return c, err
}

func candidates(hosts []*host) []rdma.Candidate {
	var all []rdma.Candidate
	for _, h := range hosts {
		if h.err == nil {
			all = append(all, rdma.Candidate{Host: h.facts, Devices: h.Args.Devices, Labels: h.labels})
		}
	}
	return all
}

// outcomes gives each host its own part of what was learnt.
func outcomes(hosts []*host, fabric record.Fabric, partners map[string]bool) module.FleetResult {
	owners := map[string]string{}
	for name, ports := range fabric.Ports {
		for _, port := range ports {
			owners[port.ID] = name
		}
	}
	tests := map[string][]record.Test{}
	for _, test := range fabric.Tests {
		for _, port := range []string{test.Client, test.Server} {
			tests[owners[port]] = append(tests[owners[port]], test)
		}
	}
	result := module.FleetResult{Fabric: fabric, Hosts: make([]module.HostOutcome, len(hosts))}
	for i, h := range hosts {
		outcome := &result.Hosts[i]
		if h.CheckMode {
			outcome.Result = module.Result{Skipped: true, Message: "check mode sends no traffic"}
			continue
		}
		var findings []record.Finding
		for _, finding := range fabric.Findings {
			if slices.Contains(finding.Hosts, h.Name) {
				findings = append(findings, finding)
			}
		}
		outcome.Result.Set("tests", listOf(tests[h.Name], testValue))
		outcome.Result.Set("findings", listOf(findings, FindingValue))
		outcome.Result.Warnings, outcome.Err = h.warnings, h.err
		if h.err == nil && h.Args.Fatal {
			outcome.Err = fatalError(h.Name, fabric, passedWith(tests[h.Name], func(port string) bool { return partners[owners[port]] }))
		}
	}
	return result
}

// passedWith reports whether each of a host's tested ports passed both ways with some partner.
func passedWith(tests []record.Test, isPartner func(port string) bool) bool {
	sent, received := map[string]bool{}, map[string]bool{}
	for _, test := range tests {
		passed := test.Status == record.TestPass
		if isPartner(test.Server) {
			sent[test.Client] = sent[test.Client] || passed
		}
		if isPartner(test.Client) {
			received[test.Server] = received[test.Server] || passed
		}
	}
	for port := range sent {
		if !sent[port] || !received[port] {
			return false
		}
	}
	return len(sent) > 0
}

// fatalError spares a vouched-for host the failures that have no culprit.
func fatalError(name string, fabric record.Fabric, vouched bool) error {
	var reasons []string
	for _, finding := range fabric.Findings {
		if finding.Severity == record.SeverityFail && (len(finding.Hosts) == 0 && !vouched || slices.Contains(finding.Hosts, name)) {
			reasons = append(reasons, finding.Summary)
		}
	}
	for _, untested := range fabric.Untested {
		if fabric.CoverageShort && untested.Host == name {
			reasons = append(reasons, fmt.Sprintf("not tested: %s", untested.Reason))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return errors.New(strings.Join(slices.Compact(reasons), "\n"))
}
