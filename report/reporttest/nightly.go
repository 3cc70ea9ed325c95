package reporttest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Described fills in all that a validation reads of hosts and cards, and cables each rail as a fat tree.
func (c *Cluster) Described() *Cluster {
	const leafHosts = 8
	noise, t := rand.New(rand.NewPCG(3, 4)), &record.Topology{}
	c.Topology = t
	hosts := lists.Filter(c.Hosts, func(h record.Host) bool { return len(h.Ports) > 0 })
	spines := min(max(len(hosts)/leafHosts, 2), leafHosts)
	for h := range hosts {
		c.Hosts[h].System = &record.System{Distribution: "Rocky Linux 9.4", Kernel: "5.14.0-427.el9", Driver: "24.10-1.1.4.0", Perftest: "6.23"}
		for rail := range c.Hosts[h].Ports {
			port := &c.Hosts[h].Ports[rail]
			port.Model, port.GUID, port.PCIe, port.MTU, port.NUMANode = "ConnectX-6", fmt.Sprintf("0x%016x", noise.Uint64()), "16 GT/s x16", 4096, new(rail/4)
			port.Counters = map[string]uint64{"symbol_error": uint64(noise.IntN(3)), "link_downed": 1}
			for i := range 24 {
				port.Counters[fmt.Sprint("other_errors_", i)] = 0
			}
			leaf := fmt.Sprintf("r%d-leaf%d", rail, h/leafHosts+1)
			t.Attachments = append(t.Attachments, record.Attachment{Port: port.ID, Switch: leaf, SwitchPort: fmt.Sprint(h%leafHosts + 1)})
			for s := 0; s < spines && h%leafHosts == 0; s++ {
				t.Links = append(t.Links, record.SwitchLink{Rate: "4X HDR", Ends: [2]record.Attachment{
					{Switch: leaf, SwitchPort: fmt.Sprint(33 + s)}, {Switch: fmt.Sprintf("r%d-spine%d", rail, s+1), SwitchPort: fmt.Sprint(h/leafHosts + 1)}}})
			}
		}
	}
	for i := range c.Tests {
		if test := &c.Tests[i]; test.ClientCommand != "" {
			test.ClientCommand += fmt.Sprintf(" -p %d 10.0.%d.%d", 18515+noise.IntN(1000), noise.IntN(256), noise.IntN(256))
		}
	}
	return c
}

// swept adds smaller messages and a variant, on the first rail.
func (c *Cluster) swept() *Cluster {
	for _, variant := range []string{"", "4 queue pairs"} {
		for size := 64; size < 1<<20; size *= 4 {
			for h := range 2 {
				gbps := 196 * float64(size) / float64(size+4096-250*len(variant)+900*h)
				c.Tests = append(c.Tests, record.Test{Tool: "ib_write_bw", Metric: record.Bandwidth, Round: 5, Client: c.Port(h, 0), Server: c.Port(1-h, 0),
					Status: record.TestPass, Gbps: &gbps, SizeBytes: size, Variant: variant})
			}
		}
	}
	return c
}

// Nightly gives the run 29 before it, over which the second host's first port decays.
func (c *Cluster) Nightly() *Cluster {
	const nights = 30
	noise := rand.New(rand.NewPCG(5, 6))
	c.Trend = &record.Trend{}
	for night := range nights {
		started := c.Run.Started.AddDate(0, 0, night+1-nights)
		c.Trend.Runs = append(c.Trend.Runs, record.RunRef{ID: started.Format("2006-01-02T150405Z"), Started: started, Status: record.VerdictPass})
	}
	for _, host := range c.Hosts {
		for _, port := range host.Ports {
			past := record.PortTrend{Port: port.ID}
			for night := range nights {
				gbps := 195.5 + 2*noise.Float64()
				if port.ID == c.Port(1, 0) {
					gbps -= 0.4 * float64(night)
				}
				past.Gbps, past.LatencyUs = append(past.Gbps, &gbps), append(past.LatencyUs, new(1.1+noise.Float64()/5))
			}
			past.Gbps[11] = nil
			c.Trend.Ports = append(c.Trend.Ports, past)
		}
	}
	c.Comparison = &record.Comparison{Previous: c.Trend.Runs[nights-2], Compared: len(c.Trend.Ports)}
	return c
}

// eventful adds one of each change to a nightly run whose first finding is new.
func (c *Cluster) eventful() *Cluster {
	culprit, previous := c.Findings[0].Ports[0], c.Comparison.Previous
	c.Findings[0].New = true
	for i := range c.Tests {
		if c.Tests[i].Server == culprit && c.Tests[i].Gbps != nil {
			c.Tests[i].ServerCounters = map[string]uint64{"out_of_sequence": 7}
		}
	}
	c.Trend.Runs[len(c.Trend.Runs)-1].Status, c.Trend.Runs[11].Status = record.VerdictFail, record.VerdictIncomplete
	c.Findings = append(c.Findings,
		record.Finding{Severity: record.SeverityWarn, Code: "switch_link", Summary: "The link runs at 1X where similar links run at 4X.", Fix: "Replace the cable.",
			SwitchPorts: c.Topology.Links[0].Ends[:], Since: &c.Trend.Runs[20]},
		record.Finding{Severity: record.SeverityInfo, Code: "link_errors", Ports: []string{c.Port(3, 0)}, Summary: "The link has symbol errors.",
			Acknowledged: &record.Acknowledgement{Reason: "cable on order", Until: "2026-04-01", Severity: record.SeverityFail}})
	c.Comparison = &record.Comparison{
		Previous:    previous,
		Compared:    c.Comparison.Compared,
		Figures:     []record.FigureChange{{Port: culprit, Tool: "ib_write_bw", Measure: record.MeasureSend, Before: 196.8, After: 49.2, Worse: true, Baseline: previous.ID}},
		Mended:      []record.Finding{{Severity: record.SeverityFail, Code: "port_down", Ports: []string{c.Port(2, 0)}, Summary: "The port is down."}},
		Unconfirmed: []record.Finding{{Severity: record.SeverityWarn, Code: "cpu_governor", Hosts: []string{"spare1"}, Summary: "The governor is powersave."}},
		Changes: []record.Change{{What: "kernel", Host: c.Hosts[0].Name, Before: "5.14.0-362.el9", After: "5.14.0-427.el9"},
			{What: "kernel", Host: c.Hosts[1].Name, Before: "5.14.0-362.el9", After: "5.14.0-427.el9"}},
		Counters: []record.CounterRise{{Port: c.Port(3, 0), Counter: "symbol_error", Rise: 412, Reset: true}},
		Notes:    []string{"spare1 was not compared: it was unreachable"},
	}
	host, _, _ := strings.Cut(culprit, "/")
	c.Slurm = []record.NodeAction{{Host: host, Action: "drain", Done: true, Reason: "rdmarun: pcie_degraded"}, {Host: c.Hosts[3].Name, Action: "drain", Reason: "its finding is acknowledged"}}
	return c
}

// Rechecked makes the run a recheck that fixed one port and not another.
func (c *Cluster) Rechecked() *Cluster {
	bad, good := record.Condition{Assessment: record.Assessment{Codes: []finding.Code{"pcie_degraded"}, SendGbps: new(49.2), ReceiveGbps: new(49.2)}}, record.Condition{Assessment: record.Assessment{SendGbps: new(196.4), ReceiveGbps: new(196.1)}}
	c.Run.Kind = record.KindRecheck
	c.Recheck = &record.Recheck{Of: record.RunRef{ID: "2026-03-13T020000Z", Started: c.Run.Started.AddDate(0, 0, -1)}, Ports: []record.RecheckedPort{
		{Host: c.Hosts[0].Name, Port: c.Port(0, 0), Outcome: record.OutcomeFixed, Before: bad, After: good, Notes: []string{"the card was swapped"}},
		{Host: c.Hosts[1].Name, Port: c.Port(1, 0), Outcome: record.OutcomeStillFailing, Before: bad, After: bad},
	}}
	return c
}

// BadNight has everything that the page can draw but a recheck. The slow port is the last of the third host from the end.
func BadNight(hosts, rails int) *Cluster {
	return NewCluster(hosts, rails).Slow(hosts-3, rails-1).Described().swept().Troubled().Nightly().eventful()
}
