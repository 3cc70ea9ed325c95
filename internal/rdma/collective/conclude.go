package collective

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// fault is some failed trials, and who answers for them.
type fault struct {
	trouble
	trials []*trial
	// nodes are the culprits if proved is set, and otherwise the suspects.
	nodes  []*node
	proved bool
	// contended marks the pairs that held each other down.
	contended bool
}

// guilty also holds, once the retests are over, of a host that never passed and had time for only one cleared partner.
func (n *node) guilty() bool {
	return !n.cleared && n.own.problem == "" && len(n.witnessed()) > 0 && (n.Faulty || len(n.failedPairs()) > 1)
}

func (n *node) failures() []*trial {
	return lists.Filter(n.trials, func(t *trial) bool { return !t.passed() && t.Void == "" })
}

func (n *node) failedPairs() []*trial {
	return lists.Filter(n.failures(), func(t *trial) bool { return t.Scope == Pair })
}

// gravest returns the trial that says most of what is wrong: one that ran, a failure before a warning, and the latest.
func gravest(trials []*trial) *trial {
	weight := func(t *trial) int {
		return -slices.Index([]bool{t.code == finding.NCCLWrongData, t.code != "" && !t.mild, t.code != "", true}, true)
	}
	return slices.MaxFunc(trials, func(a, b *trial) int { return cmp.Or(weight(a)-weight(b), a.round-b.round) })
}

func (s *Tester) faults() (faults []fault) {
	owners := lists.Filter(s.nodes, func(n *node) bool { return n.own.problem != "" })
	// Hosts that print the same have one fault. A slow one has figures of its own.
	for _, alike := range lists.GroupBy(owners, func(n *node) [2]string {
		if n.own.code.Kind().Slow {
			return [2]string{n.Name}
		}
		return [2]string{string(n.own.code), n.own.problem}
	}) {
		faults = append(faults, fault{trouble: alike[0].own, trials: lists.Distinct(lists.FlatMap(alike, (*node).ownFailures)), nodes: alike, proved: true})
	}
	contended := lists.Set(s.contended())
	guilty := lists.Filter(s.nodes, func(n *node) bool { return n.guilty() && !n.guiltRestsOn(contended) })
	blamed := lists.Set(slices.Concat(owners, guilty))
	for _, n := range guilty {
		fair := lists.Filter(n.failedPairs(), func(t *trial) bool { return lists.Count(t.nodes, func(other *node) bool { return blamed[other] }) == 1 })
		faults = append(faults, fault{trouble: gravest(fair).trouble, trials: fair, nodes: []*node{n}, proved: true})
	}
	unexplained := s.unexplained(faults, blamed)
	if held := lists.Filter(unexplained, func(t *trial) bool { return contended[t] }); len(held) > 0 {
		faults = append(faults, contentionFault(held))
	}
	return append(faults, sharedFaults(lists.Filter(unexplained, func(t *trial) bool { return !contended[t] }))...)
}

// unexplained returns the failed trials for which no blamed host answers.
func (s *Tester) unexplained(faults []fault, blamed map[*node]bool) []*trial {
	told := lists.Set(lists.FlatMap(lists.Filter(faults, func(f fault) bool { return f.code == finding.NCCLWrongData }), func(f fault) []*trial { return f.trials }))
	return lists.Filter(s.trials, func(t *trial) bool {
		switch {
		case t.code == finding.NCCLWrongData: // No other fault accounts for that.
			return !told[t]
		case t.passed() || t.Void != "" || len(t.own) > 0:
			return false
		case t.Scope == Pair || t.Scope == Alone:
			return !slices.ContainsFunc(t.nodes, func(n *node) bool { return blamed[n] && (t.Scope == Alone || !n.cleared || !n.own.mild) })
		}
		return !t.mild || !slices.ContainsFunc(t.nodes, func(n *node) bool { return blamed[n] || !n.cleared })
	})
}

// sharedFaults makes one fault of all the hosts that never passed in a pair, and one of each other group.
func sharedFaults(failed []*trial) (faults []fault) {
	for _, trials := range lists.GroupBy(failed, func(t *trial) *trial {
		if t.Scope == Pair && !t.hostsPass() {
			return nil
		}
		return t.repeats()[0]
	}) {
		f := fault{trouble: gravest(trials).trouble, trials: trials, nodes: nodesOf(trials)}
		switch never := lists.Filter(f.nodes, (*node).neverPassed); {
		case trials[0].Scope != Pair:
		case len(never) > 0:
			f.nodes = never
		case f.code == "":
			continue // They have run since.
		case len(trials) == 1 && f.code != finding.NCCLWrongData:
			f.mild, f.problem = true, f.problem+" in one test, and its hosts passed in others"
		}
		faults = append(faults, f)
	}
	return faults
}

func (n *node) ownFailures() []*trial {
	return lists.Filter(n.failures(), func(t *trial) bool { return t.own[n].problem != "" || t.Scope == Alone })
}

// Doubts returns the hosts whose ports are worth testing one by one, since no known failure explains their collective, and the hosts to test them with.
func (s *Tester) Doubts(known []record.Finding) (doubted, healthy []*Host) {
	causes := s.causes(known)
	for _, f := range s.faults() {
		onPath := f.code == finding.NCCLSlow || f.code == finding.Regression || f.code == finding.NCCLError && f.nodes[0].own.problem == ""
		if cause := f.cause(causes); onPath && !f.mild && f.trials[0].Scope == Pair && (cause == nil || !cause.Fails()) {
			doubted = append(doubted, hostsOf(f.nodes)...)
		}
	}
	isDoubted := lists.Set(doubted)
	return lists.Distinct(doubted), hostsOf(lists.Filter(s.nodes, func(n *node) bool { return n.healthy() && !isDoubted[n.Host] }))
}

func nodesOf(trials []*trial) []*node {
	return lists.Distinct(lists.FlatMap(trials, func(t *trial) []*node { return t.nodes }))
}

func hostsOf(nodes []*node) []*Host { return lists.Map(nodes, func(n *node) *Host { return n.Host }) }
func namesOf(nodes []*node) []string {
	return lists.Map(nodes, func(n *node) string { return n.Name })
}

// Conclude takes what else the run knows, and returns the findings and the hosts that stay untested.
func (s *Tester) Conclude(known []record.Finding, tests []record.Test) (findings []record.Finding, untested []record.Untested) {
	series, causes := record.SeriesOf(tests), s.causes(known)
	reasons, failing := map[*node]string{}, map[*node]bool{}
	for _, f := range s.faults() {
		if f.code != "" {
			findings = append(findings, s.finding(f, f.cause(causes), series))
		}
		for _, n := range f.nodes {
			if failing[n] = failing[n] || f.code != "" && !f.mild; f.code == "" {
				reasons[n] = f.problem
			}
		}
	}
	for _, n := range s.nodes {
		if reason := cmp.Or(reasons[n], s.missed(n)); reasons[n] != "" || reason != "" && !failing[n] {
			untested = append(untested, record.Untested{Host: n.Name, Reason: reason, Collective: true})
		}
	}
	return append(findings, s.caveats()...), untested
}

// missed says why a host lacks some of its tests, or "".
func (s *Tester) missed(n *node) string {
	switch i := slices.IndexFunc(n.trials, func(t *trial) bool { return t.Void != "" && t.Scope != Pair }); {
	case n.out != "":
		return n.out
	case len(s.later) > 0:
		return "the run ended before its collectives did"
	case i >= 0:
		return n.trials[i].Void
	case !n.goesOn():
		return "no healthy host was left to run a collective with"
	}
	return ""
}

func (s *Tester) finding(fault fault, cause *record.Finding, series []*record.Series) record.Finding {
	worst, severity := gravest(fault.trials), record.SeverityFail
	if fault.mild {
		severity = record.SeverityWarn
	}
	layer, where := fault.layer(series, cause)
	problem := strings.Replace(fault.problem, "the collective", s.rules.Collective, 1) + worst.figures() + where
	evidence := lists.Filter([]string{fault.evidence}, func(line string) bool { return line != "" })
	evidence = append(evidence, rdma.Abridge(lists.Map(fault.trials, (*trial).describe), rdma.MostEvidence)...)
	f := record.Accuse(severity, fault.code, fault.culprits(), problem, evidence...)
	if !fault.proved {
		f = record.NewFinding(severity, fault.code, fault.place()+": "+problem, evidence...).WithSuspects(fault.ports())
	}
	if f.Fix = cmp.Or(fault.fix, layerFixes[layer], f.Fix); fault.code != finding.NCCLSlow {
		f.Fix = cmp.Or(fault.fix, fault.code.Kind().Fix)
	}
	if worst.Scope == Switch && !fault.proved {
		f.Switches = []string{fault.nodes[0].Switch}
	}
	f.Proof, f.Layer = fault.proof(), layer
	f.Readings = record.Readings{Collective: new(worst.test(s.rules.tool())).CollectiveKind(), CollectiveGbps: worst.floor}
	if !fault.proved && worst.Scope != Pair {
		f.Readings.CollectiveHosts = len(worst.nodes)
	}
	if cause == nil {
		return f
	}
	explained := *cause
	if !cause.Fails() {
		own := lists.Set(namesOf(fault.nodes))
		explained = cause.Narrowed(lists.Filter(cause.Named(), func(name string) bool { return own[record.HostOf(name)] }))
		explained.Readings = explained.Readings.And(f.Readings)
	}
	explained.Severity, explained.Acknowledged = record.SeverityFail, nil
	explained.Extend("; the suspected cause of this: " + problem)
	explained.Layer, explained.Evidence = layer, slices.Concat(cause.Evidence, evidence)
	return explained
}

// culprits are the hosts, or the ports that one left idle with every partner.
func (f fault) culprits() []string {
	always := lists.Filter(f.nodes[0].Ports, func(port *rdma.Port) bool {
		return !slices.ContainsFunc(f.trials, func(t *trial) bool { return !slices.Contains(t.idle, port) })
	})
	if f.code == finding.NCCLIdleRail && len(always) > 0 {
		return lists.Map(always, (*rdma.Port).ID)
	}
	return namesOf(f.nodes)
}

func (f fault) ports() []string {
	return lists.Map(lists.FlatMap(f.nodes, func(n *node) []*rdma.Port { return n.Ports }), (*rdma.Port).ID)
}

func (f fault) place() string {
	switch f.trials[0].Scope {
	case Switch:
		return fmt.Sprintf("the %d hosts of %s", len(f.nodes), f.nodes[0].Switch)
	case Cluster, Job:
		return fmt.Sprintf("%d hosts together", len(f.nodes))
	default:
		return hostlist.Fold(namesOf(f.nodes))
	}
}

func (f fault) proof() record.Proof {
	n := f.nodes[0]
	cleared := n.witnesses()
	switch {
	case !f.proved || !n.convicted():
		return ""
	case n.Switch != "" && lists.Count(cleared, func(other *node) bool { return other.Switch == n.Switch }) > 1:
		return record.ProofWithinSwitch
	}
	return record.ProofRetest
}

// Speed writes a bus bandwidth in rdmarun's unit and in that of nccl-tests.
func Speed(gbps float64) string { return fmt.Sprintf("%.0f Gb/s (%.1f GB/s)", gbps, gbps/8) }

func (t *trial) figures() string {
	switch {
	case t.gbps == 0:
		return ""
	case t.code == finding.Regression:
		return fmt.Sprintf(": %s where the baseline is %.0f Gb/s (run %s)", Speed(t.gbps), t.baseline.Figure, t.baseline.Run)
	case t.gbps < t.floor:
		return fmt.Sprintf(": %s where the threshold is %.0f Gb/s", Speed(t.gbps), t.floor)
	}
	return ""
}

func (t *trial) describe() string {
	result := t.problem
	if t.gbps > 0 {
		result = Speed(t.gbps)
	}
	return fmt.Sprintf("round %d, %s: %s", t.round, hostlist.Fold(namesOf(t.nodes)), result)
}

// caveats keep a pass that rests on less from looking like any other.
func (s *Tester) caveats() (findings []record.Finding) {
	unjudged := lists.Filter(s.trials, func(t *trial) bool { return t.passed() && t.floor == 0 && t.Scope != Alone })
	if len(unjudged) > 0 {
		severity := record.SeverityInfo
		if unjudged[0].Scope == Pair {
			severity = record.SeverityWarn
		}
		scopes := strings.Join(lists.Distinct(lists.Map(unjudged, func(t *trial) string { return string(t.Scope) })), ", ")
		findings = append(findings, record.NewFinding(severity, finding.NotJudged, s.rules.Collective+" had no threshold in these scopes: "+scopes).WithFix("Set rdma_nccl_min_gbps."))
	}
	unheard := lists.Filter(s.nodes, func(n *node) bool {
		return n.cleared && !slices.ContainsFunc(n.trials, func(t *trial) bool { return t.Void == "" && t.Output.Nodes[n.Node] != nil })
	})
	if len(unheard) > 0 {
		findings = append(findings, record.NewFinding(record.SeverityWarn, finding.NotJudged, "NCCL wrote no log on "+hostlist.Fold(namesOf(unheard))+", so nothing shows that it used GPUDirect RDMA").
			WithFix("Take NCCL_DEBUG, NCCL_DEBUG_SUBSYS and NCCL_DEBUG_FILE out of the task's variables and environment."))
	}
	apart := lists.Filter(s.nodes, func(n *node) bool {
		return n.Apart && slices.ContainsFunc(n.trials, func(t *trial) bool {
			log := t.Output.Nodes[n.Node]
			return log != nil && log.Staged && !log.Direct
		})
	})
	if len(apart) > 0 {
		f := record.Accuse(record.SeverityWarn, finding.NCCLNoGPUDirect, namesOf(apart), "NCCL copies its data through host memory, since no card shares a PCIe switch with a GPU").
			WithFix("Move the cards to slots beside the GPUs, or try NCCL_NET_GDR_LEVEL=PHB. If the hosts are built so, acknowledge it.")
		f.Readings.Collective = record.AnyCollective
		findings = append(findings, f)
	}
	return findings
}
