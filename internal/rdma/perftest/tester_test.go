package perftest

import (
	"math"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

func TestSmallClusters(t *testing.T) {
	const n1, n2, n3 = "n1/d0/1", "n2/d0/1", "n3/d0/1"
	for name, c := range map[string]struct {
		hosts         int
		flaws         map[string]flaw
		want, summary string
	}{
		"slow sender of four":   {4, map[string]flaw{n2: slowSend}, "fail low_bandwidth " + n2, "the port or its path is slow when sending:"},
		"slow receiver of four": {4, map[string]flaw{n3: slowReceive}, "fail low_bandwidth " + n3, "slow when receiving:"},
		"black hole of four":    {4, map[string]flaw{n1: dead}, "fail test_error " + n1, "completes no test when sending and receiving: packets were not acknowledged"},
		"slow one of three":     {3, map[string]flaw{n3: slow}, "fail low_bandwidth " + n3, "where similar ports get"},
		"two slow of five":      {5, map[string]flaw{n1: slow, n3: slow}, "fail low_bandwidth " + n1 + "; fail low_bandwidth " + n3, ""},
		"slow sender of two":    {2, map[string]flaw{n1: slowSend}, "fail inconclusive", "too few healthy partners"},
		"two slow of four":      {4, map[string]flaw{n1: slow, n2: slow}, "fail inconclusive", "too few healthy partners"},
		"all dead":              {2, map[string]flaw{n1: dead, n2: dead}, "fail inconclusive; untested " + n1 + "; untested " + n2, "none passed"},
		"7% slow":               {6, map[string]flaw{n2: {0.93, 0.93}}, "warn low_bandwidth " + n2, "sending and receiving"},
		"7% slow of two":        {2, map[string]flaw{n2: {0.93, 1}}, "warn low_bandwidth", "no proof"},
	} {
		for kind, soft := range map[string]bool{"soft": true, "hardware": false} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				m := newModel(c.hosts, 1, soft)
				m.flaws = c.flaws
				conclusion := m.run(t)
				expect(t, conclusion, c.want)
				if f := conclusion.Findings[0]; !strings.Contains(f.Summary, c.summary) || len(f.Evidence) == 0 || f.Fix == "" {
					t.Errorf("%+v", f)
				}
			})
		}
	}
}

func TestReadsFlowFromTheServer(t *testing.T) {
	m := newModel(4, 1, false)
	m.rules.Settings.Tool, m.flaws["n1/d0/1"] = "ib_read_bw", slowSend
	if f := m.run(t).Findings[0]; !strings.Contains(f.Summary, "when sending:") || !strings.Contains(f.Evidence[0], "n1/d0/1 to ") {
		t.Errorf("%+v", f)
	}
}

func TestAFaultOnEveryHostFailsInFewRounds(t *testing.T) {
	m := newModel(16, 1, false)
	m.tamper = func(_ int, _ *Tester, o *Measurement) { o.Figure = 120 }
	expect(t, m.run(t), "fail inconclusive")
	if m.rounds-m.controls > 8 || m.controls > 1 {
		t.Errorf("%d rounds, %d of them controls", m.rounds, m.controls)
	}
}

func TestImpossibleFiguresAreErrors(t *testing.T) {
	for _, figure := range []float64{0, -1, math.NaN(), math.Inf(1), 230} {
		m := newModel(2, 1, false)
		m.tamper = func(_ int, _ *Tester, o *Measurement) { o.Figure = figure }
		c := m.run(t)
		if test := c.Tests[0]; test.Status != record.TestError || test.Gbps != nil || c.Findings[0].Severity != record.SeverityFail {
			t.Errorf("%v: %+v", figure, test)
		}
	}
}

func TestALostHostIsNotBlamedAndItsPartnerIsRetested(t *testing.T) {
	for _, pattern := range []Pattern{Auto, Pairs} {
		m := newModel(4, 1, false)
		m.rules.Pattern = pattern
		m.tamper = func(_ int, s *Tester, o *Measurement) {
			if o.Client.Host == "n2" || o.Server.Host == "n2" {
				o.Error, o.Void = "lost", true
				s.Withdraw(map[string]string{"n2": "lost"})
			}
		}
		expect(t, m.run(t), "untested n2/d0/1")
	}
}

func TestABlockedControlPortBlamesNobody(t *testing.T) {
	m := newModel(4, 1, false)
	m.tamper = func(_ int, _ *Tester, o *Measurement) {
		if o.Server.Host == "n3" {
			o.Error, o.Void = "no connection", true
		}
	}
	expect(t, m.run(t), "warn test_error; untested n3/d0/1")
}

func TestLocalEvidenceSufficesBetweenTwoHosts(t *testing.T) {
	m := newModel(2, 1, false)
	m.tamper = func(_ int, _ *Tester, o *Measurement) {
		o.Error, o.Faults = "no memory", []Fault{{m.rails[0].Ports[1], tool.Explain("Couldn't allocate MR")}}
	}
	expect(t, m.run(t), "fail memlock_low n2/d0/1; untested n1/d0/1")
}

func TestAPairThatFailsOnlyTogether(t *testing.T) {
	for lastBadRound, want := range map[int]string{1: "warn low_bandwidth", 99: "fail inconclusive"} {
		m := newModel(6, 1, false)
		m.tamper = func(round int, _ *Tester, o *Measurement) {
			if o.Client.Host == "n1" && o.Server.Host == "n2" && round <= lastBadRound {
				o.Figure = 50
			}
		}
		expect(t, m.run(t), want)
	}
}

func TestAPassWithASlowerPartnerProvesTooLittle(t *testing.T) {
	m := newModel(6, 1, false)
	m.rails[0].Ports[5].Rate.Gbps, m.known.faulty = 100, map[string]bool{"n6/d0/1": true}
	m.tamper = func(_ int, _ *Tester, o *Measurement) {
		if o.Client.Host == "n5" || o.Server.Host == "n5" {
			o.Figure = min(o.Figure, 120)
		}
	}
	expect(t, m.run(t), "fail low_bandwidth n5/d0/1")
}

func TestPortsOfOneSlotTakeTurns(t *testing.T) {
	m := newModel(4, 2, false)
	m.cable(4)
	for _, rail := range m.rails {
		for _, port := range rail.Ports {
			port.PCI = rdma.PCI{Address: "0000:3b:00." + port.Device[1:], Trained: rdma.PCILink{Speed: 16, Width: 16}}
		}
	}
	expect(t, m.run(t), "")
	if m.rounds != 4 {
		t.Errorf("%d rounds", m.rounds)
	}
}

func TestTheUsersLimits(t *testing.T) {
	m := newModel(4, 1, false)
	m.rules.MinGbps, m.rules.Settings.Size = 198, 4096
	expect(t, m.run(t), "fail inconclusive")

	m = newModel(4, 1, false)
	m.rules.Settings.Tool, m.rules.MaxLatencyUs, m.flaws["n4/d0/1"] = "ib_send_lat", 3, slow
	expect(t, m.run(t), "fail high_latency n4/d0/1")
}

func TestSmallMessagesProveNothing(t *testing.T) {
	m := newModel(2, 1, false)
	m.rules.Settings.Size, m.flaws["n1/d0/1"] = record.Bandwidth.Kind().SmallestJudged-1, slow
	expect(t, m.run(t), "untested n1/d0/1; untested n2/d0/1")
}

func TestCoverage(t *testing.T) {
	m := newModel(3, 2, false)
	var task Task
	if !task.Update(0).CoverageShort {
		t.Error("measuring nothing is never enough")
	}
	task.Miss("n4", "unreachable")
	task.Open(rdma.Selection{Rails: m.rails, Selected: append(m.rails[0].Ports[:3:3], m.rails[1].Ports...)}, Known{})
	s, _ := task.Start(m.rules)
	for round, more := s.Next(); more; round, more = s.Next() {
		for _, pair := range round.Pairs {
			s.Record(1, []Measurement{m.measure(pair)})
		}
	}
	task.Enter(s)
	if task.Update(75).CoverageShort || !task.Update(76).CoverageShort {
		t.Error("six of eight ports are 75%")
	}
}

// Judging all earlier tests in each round would cost the cube of the hosts.
func TestAllPairsJudgesEarlierRoundsAgainOnlyAtItsEnd(t *testing.T) {
	m := newModel(8, 1, true)
	m.rules.Pattern = AllPairs
	var floors []float64
	m.tamper = func(round int, s *Tester, o *Measurement) {
		if round == 1 {
			o.Figure /= 2
		} else if round <= 7 {
			floors = append(floors, s.trials[0].floor)
		}
	}
	first := m.run(t).Tests[0]
	if slices.Min(floors) != slices.Max(floors) {
		t.Errorf("the first test's threshold moved during the pattern: %v", floors)
	}
	if first.Status != record.TestFail || *first.MinGbps != 2*floors[0] {
		t.Errorf("the first test is not held to the final median: %s at a threshold of %v", first.Status, *first.MinGbps)
	}
}
