package main

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/record"
	"rdmarun/internal/sim/hardware"
	"rdmarun/tasks/rdma/diagnostics"
)

func plant(t *testing.T, kind hardware.FaultKind, spread share, places ...string) *truth {
	t.Helper()
	model, _ := hardware.FindModel("connectx8")
	s := newScenario(model, kind, spread)
	sound, _ := s.build(nil)
	faulty, err := s.build(places)
	if err != nil {
		t.Fatal(err)
	}
	planted, err := newTruth(s, sound, faulty)
	if err != nil {
		t.Fatal(err)
	}
	return planted
}

func TestEveryFaultHasADuty(t *testing.T) {
	known := duties(&truth{})
	for _, kind := range hardware.Kinds() {
		if known[kind].grade == 0 {
			t.Errorf("duties lacks %s", kind)
		}
	}
}

func TestScoring(t *testing.T) {
	const bad, good, fail, warn = "node02/mlx5_1/1", "node02/mlx5_2/1", record.SeverityFail, record.SeverityWarn
	says := func(severity record.Severity, code finding.Code, culprits ...string) *record.Record {
		return &record.Record{Findings: []record.Finding{record.Accuse(severity, code, culprits, "wrong")}}
	}
	leaves := func(host string, short bool) *record.Record {
		return &record.Record{Untested: []record.Untested{{Host: host}}, Run: record.Run{CoverageShort: short}}
	}
	const up, down, otherUp, otherDown = "leaf2/35", "spine1/4", "leaf2/36", "spine2/4"
	link := func(undecided bool, direction string, ends ...string) *record.Record {
		rec := says(fail, finding.SwitchLink)
		f := &rec.Findings[0]
		f.Undecided = undecided
		for _, end := range ends {
			name, port, _ := strings.Cut(end, "/")
			if f.SwitchPorts = append(f.SwitchPorts, record.Attachment{Switch: name, SwitchPort: port}); end == direction {
				f.Directions = append(f.Directions, name+" port "+port)
			}
		}
		return rec
	}
	var (
		uplink   = plant(t, hardware.SlowUplinkSend, onePort, bad)
		sound    = plant(t, "", "")
		slow     = plant(t, hardware.Slow, onePort, bad)
		slowHost = plant(t, hardware.Slow, oneHost, "node02")
		slowRail = plant(t, hardware.Slow, wholeRail, "all/mlx5_1/1")
		governor = plant(t, hardware.Powersave, oneHost, "node02")
		busy     = plant(t, hardware.ForeignProgram, onePort, bad)
	)
	for name, c := range map[string]struct {
		planted         *truth
		rec             *record.Record
		missed, accused bool
	}{
		"sound":                     {sound, &record.Record{}, false, false},
		"a warning on a sound one":  {sound, says(warn, finding.MTULow), false, true},
		"a sound one left untested": {sound, leaves("node01", true), false, true},
		"found":                     {slow, says(fail, finding.LowBandwidth, bad), false, false},
		"silence":                   {slow, &record.Record{}, true, false},
		"too mild":                  {slow, says(warn, finding.LowBandwidth, bad), true, false},
		"another cause":             {slow, says(fail, finding.MTULow, bad), true, false},
		"no culprit":                {slow, says(fail, finding.Inconclusive), true, false},
		"only the host":             {slow, says(fail, finding.LowBandwidth, "node02"), true, false},
		"a sound port too":          {slow, says(fail, finding.LowBandwidth, bad, good), false, true},
		"a sound switch":            {slow, says(fail, finding.SwitchLink), true, true},
		"some of the culprits":      {slowHost, says(fail, finding.LowBandwidth, bad, good), true, false},
		"no sound partner":          {slowRail, says(fail, finding.Inconclusive), false, false},
		"a host's fault":            {governor, says(warn, finding.CPUGovernor, "node02"), false, false},
		"too grave":                 {governor, says(fail, finding.CPUGovernor, "node02"), true, false},
		"a sound host":              {governor, says(warn, finding.CPUGovernor, "node03"), true, true},
		"left alone":                {busy, leaves("node02", true), false, false},
		"left alone in a pass":      {busy, leaves("node02", false), true, false},
		"the cable":                 {uplink, link(false, up, up, down), false, false},
		"the wrong direction":       {uplink, link(false, down, up, down), false, true},
		"no cable":                  {uplink, link(false, ""), true, false},
		"a sound cable too":         {uplink, link(false, "", up, down, otherUp, otherDown), false, true},
		"one of two cables":         {uplink, link(true, "", up, down, otherUp, otherDown), false, false},
		"undecided without it":      {uplink, link(true, "", otherUp, otherDown), true, true},
		"a port for its uplink":     {uplink, says(fail, finding.LowBandwidth, bad), true, true},
		"a busy host accused":       {busy, says(fail, finding.LowBandwidth, bad), true, true},
	} {
		c.rec.Conclude(c.rec.Run.Started, false)
		if got := c.planted.score(c.rec); got.missed != "" != c.missed || got.accused != "" != c.accused {
			t.Errorf("%s: scored %+v", name, got)
		}
	}
}

// Any case, right or wrong, shows whether all that the modules ask of a host is kept.
func TestARunAndItsReplayAgree(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	chosen := map[string]bool{"connectx8/hanging/port": true, "connectx8/firewalled/host": true, "connectx8/foreign-program/host": true}
	for range 6 {
		kind := hardware.Kinds()[random.IntN(len(hardware.Kinds()))]
		chosen["bond/"+string(kind)+"/most"] = true
	}
	outcomes, err := measure(t.Context(), options{seed: 1, archives: t.TempDir(), chosen: func(name string) bool { return chosen[name] }})
	if err != nil {
		t.Fatal(err)
	}
	judged := func(rec *record.Record) string {
		text, _ := json.MarshalIndent(record.Record{
			Run: record.Run{Status: rec.Run.Status}, Hosts: rec.Hosts, Findings: rec.Findings, Tests: rec.Tests, Results: rec.Results, Untested: rec.Untested,
		}, "", " ")
		return string(text)
	}
	for _, o := range outcomes {
		if len(o.record.Diagnostics) == 0 {
			t.Fatalf("no archive of %s", judged(o.record))
		}
		recording, err := diagnostics.ReadAnswers(o.record.Diagnostics[0])
		if err != nil {
			t.Fatal(err)
		}
		got, want := strings.Split(judged(recording.Play(t.Context(), moduletest.Silent{})), "\n"), strings.Split(judged(o.record), "\n")
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Errorf("%s: at line %d the replay has %s, and the run %s", o.name(), i+1, got[i], want[i])
				break
			}
		}
	}
}

// The whole benchmark takes minutes. This is a fault on one port or host, for a seeded tenth of the faults of four machines,
// and cases that span several rules.
func TestASliceOfTheBenchmark(t *testing.T) {
	t.Parallel()
	random, chosen := rand.New(rand.NewPCG(1, 2)), lists.Set([]string{"hgx-a100/card-gone/all", "routed-roce/card-gone/all", "connectx8/card-gone/rail", "hgx-a100/intermittent/port"})
	for _, machine := range []string{"hgx-a100", "connectx8", "routed-roce", "bond"} {
		chosen[machine+"/healthy"] = true
		for _, kind := range hardware.Kinds() {
			s := scenario{model: hardware.Model{Name: machine}, kind: kind, share: onePort}
			if kind.OnHost() {
				s.share = oneHost
			}
			// An uplink takes too many hosts.
			chosen[s.name()] = random.IntN(10) == 0 && !inRacks(kind)
		}
	}
	outcomes, err := measure(t.Context(), options{seed: 1, chosen: func(name string) bool { return chosen[name] }})
	if err != nil {
		t.Fatal(err)
	}
	if out := new(strings.Builder); !summarize(out, outcomes) {
		t.Errorf("make verdicts VERDICTS_FLAGS='-show -case NAME' shows each:\n%s", out)
	}
}
