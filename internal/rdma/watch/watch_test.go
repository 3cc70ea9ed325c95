package watch

import (
	"fmt"
	"strings"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

func TestOnlyWhatStandsOutIsNamed(t *testing.T) {
	const full, wait = 60_000_000_000, "port_xmit_wait"
	// Each port has the words that it moved in 10 s, and its count.
	type ports [][2]uint64
	for name, c := range map[string]struct {
		counter string
		ports   ports
		want    string
	}{
		"quiet":                   {wait, ports{{full, 0}, {full, 900}, {full, 0}}, ""},
		"one waits":               {wait, ports{{full, 1e6}, {full, 2e9}, {full, 3e6}}, "warn high_wait n1"},
		"one of two waits":        {wait, ports{{full, 2e9}, {full, 0}}, "warn high_wait n0"},
		"all wait alike":          {wait, ports{{full, 1e9}, {full, 4e9}, {full, 2e9}}, "info fabric_loaded "},
		"waits go with the load":  {wait, ports{{full / 15, 8e6}, {full, 12e7}, {full / 15, 8e6}}, ""},
		"idle ports are no peers": {wait, ports{{0, 0}, {0, 0}, {0, 0}, {full, 2e9}, {full, 2e9}}, "info fabric_loaded , info no_traffic "},
		"a light load waits too":  {wait, ports{{full / 15, 2e9}, {full, 2e9}, {full, 2e9}}, "info fabric_loaded "},
		"one is stalled":          {wait, ports{{full / 1000, 2e9}, {full, 0}, {full, 0}}, "warn high_wait n0"},
		"one is paused":           {"rx_prio3_pause", ports{{full, 50}, {full, 90}, {full, 70000}}, "warn high_pause n2"},
		"one pauses its switch":   {"tx_prio3_pause", ports{{full, 50}, {full, 90}, {full, 70000}}, "warn slow_receiver n2"},
		"one retransmits":         {"packet_seq_err", ports{{full, 500}, {full, 1}, {full, 0}}, "warn retransmissions n0"},
		"all retransmit":          {"packet_seq_err", ports{{full, 500}, {full, 700}, {full, 400}}, "warn retransmissions "},
		"errors are never alike":  {"symbol_error", ports{{full, 500}, {full, 2}}, "fail link_errors n0, warn link_errors n1"},
		"no traffic":              {wait, ports{{0, 0}, {72, 0}}, "warn no_traffic "},
	} {
		period := Period{Seconds: 10}
		for i, port := range c.ports {
			rises := rdma.Counters{rdma.SentWords: port[0], rdma.ReceivedWords: port[0], c.counter: port[1]}
			period.Ports = append(period.Ports, Port{Port: &rdma.Port{Host: fmt.Sprint("n", i), Device: "mlx5_0", Number: 1}, Rises: rises})
		}
		_, findings := period.Judge()
		findings = lists.Filter(findings, func(f record.Finding) bool { return f.Code != finding.WatchLimited })
		got := lists.Map(findings, func(f record.Finding) string {
			return fmt.Sprint(f.Severity, " ", f.Code, " ", strings.Join(f.Hosts, ","))
		})
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestALinkThatWaitsIsNamedWithoutAHost(t *testing.T) {
	var readings []reading
	for i, wait := range []uint64{2e7, 3e9, 3e7} {
		hop := topology.Hop{From: record.Attachment{Switch: "leaf1", SwitchPort: fmt.Sprint(33 + i)}, To: record.Attachment{Switch: "spine1", SwitchPort: "1"}}
		readings = append(readings, reading{hop: &hop, count: wait, gbps: new(150.0)})
	}
	if f := linkWaits.judge(10, readings)[0]; len(f.Hosts) > 0 || fmt.Sprint(f.LinkPlaces()) != "[leaf1 port 34]" {
		t.Errorf("got %+v", f)
	}
}
