// Package reporttest builds the records that the tests of the forms share.
package reporttest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Cluster builds the record of a validation: each port sends to the next host
// and to the one before.
type Cluster struct {
	record.Record
}

// NewCluster returns a healthy one.
func NewCluster(hosts, rails int) *Cluster {
	c := &Cluster{}
	c.Run = record.Run{ID: "2026-03-14T020000Z", Kind: record.KindValidate, Version: "1.0.0", Started: time.Date(2026, 3, 14, 2, 0, 0, 0, time.UTC)}
	facts := record.Task{Play: "Validate the fabric", Name: "Read the ports", Module: "rdma_facts", Place: "site.yaml:4:7", Seconds: 0.31}
	for h := range hosts {
		host := record.Host{Name: fmt.Sprintf("node%0*d", max(len(fmt.Sprint(hosts)), 2), h+1), Status: record.HostOK}
		for rail := range rails {
			host.Ports = append(host.Ports, record.Port{ID: fmt.Sprintf("%s/mlx5_%d/1", host.Name, rail), State: "ACTIVE", RateGbps: new(200.0),
				Firmware: "20.39.1002", LinkLayer: "InfiniBand", PSID: "MT_0000000223", PCIAddress: fmt.Sprintf("0000:%02x:00.0", 0x1a+16*rail), Netdev: fmt.Sprint("ib", rail)})
		}
		c.Hosts = append(c.Hosts, host)
		facts.Results = append(facts.Results, record.TaskResult{Host: host.Name, Status: record.TaskOK})
	}
	c.Tasks = append(c.Tasks, facts)
	noise := rand.New(rand.NewPCG(1, 2))
	for h := range hosts {
		for rail := range rails {
			c.Measure(1, c.Port(h, rail), c.Port((h+1)%hosts, rail), 195.5+2*noise.Float64())
			c.Measure(2, c.Port((h+1)%hosts, rail), c.Port(h, rail), 195.5+2*noise.Float64())
			c.Tests = append(c.Tests, record.Test{Tool: "ib_write_lat", Metric: record.Latency, Round: 3, Client: c.Port(h, rail), Server: c.Port((h+1)%hosts, rail),
				Status: record.TestPass, SizeBytes: 2, LatencyUs: new(1.1 + noise.Float64()/5)})
		}
	}
	return c
}

// Port returns a port's id.
func (c *Cluster) Port(host, rail int) string { return c.Hosts[host].Ports[rail].ID }

// Measure adds a bandwidth test, which fails below 178.9 Gb/s.
func (c *Cluster) Measure(round int, client, server string, gbps float64) {
	test := record.Test{Tool: "ib_write_bw", Metric: record.Bandwidth, Round: round, Client: client, Server: server, Status: record.TestPass, Gbps: &gbps, MinGbps: new(178.9),
		SizeBytes: 1 << 20, ServerCommand: "ib_write_bw -d mlx5_0 -s 1048576 -D 5 -p 18515", ClientCommand: "ib_write_bw -d mlx5_0 -s 1048576 -D 5 -p 18515 10.0.0.7"}
	if gbps < *test.MinGbps {
		test.Status = record.TestFail
		test.ClientOutput = fmt.Sprintf(" #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]\n 1048576    17600            0.00               %.2f\n", gbps)
	}
	c.Tests = append(c.Tests, test)
}

// Slow makes a port run at a quarter of its rate, and names it in a finding.
func (c *Cluster) Slow(host, rail int) *Cluster {
	port := c.Port(host, rail)
	touches := func(t record.Test) bool { return t.Gbps != nil && (t.Client == port || t.Server == port) }
	again := lists.Filter(c.Tests, touches)
	c.Tests = slices.DeleteFunc(c.Tests, touches)
	for _, test := range again {
		c.Measure(test.Round, test.Client, test.Server, 49.2)
	}
	c.Findings = append(c.Findings, record.Finding{Severity: record.SeverityFail, Code: "pcie_degraded", Ports: []string{port}, Hosts: []string{c.Hosts[host].Name},
		Summary: "The card's PCIe link trained at x4, but card and slot can do x16.", Fix: "Reseat the card; if it stays at x4, move it to another slot.",
		Evidence: []string{"current_link_width is 4, max_link_width is 16", "49.2 Gb/s from " + again[0].Client + " to " + again[0].Server + ", threshold 178.9"}})
	return c
}

// Troubled adds one of everything else that can go wrong.
func (c *Cluster) Troubled() *Cluster {
	last := c.Hosts[len(c.Hosts)-1].Name
	c.Hosts = append(c.Hosts, record.Host{Name: "spare1", Status: record.HostUnreachable, Error: "dial tcp 10.0.0.99:22: connection refused"})
	c.Untested = append(c.Untested, record.Untested{Host: "spare1", Reason: "the host was unreachable"})
	c.Findings = append(c.Findings, record.Finding{Severity: record.SeverityWarn, Code: "firmware_mismatch", Ports: []string{c.Port(0, 0)}, Hosts: []string{c.Hosts[0].Name},
		Summary: "The card runs firmware 20.31.1014; similar cards run 20.39.1002.", Fix: "Update it with rdma_firmware."})
	c.Hosts[0].Ports[0].Firmware = "20.31.1014"
	c.Hosts[0].Changed = 1
	c.Tests = append(c.Tests, record.Test{Tool: "ib_write_bw", Metric: record.Bandwidth, Round: 4, Client: c.Port(0, 0), Server: c.Port(1, 0), Status: record.TestError, SizeBytes: 1 << 20,
		Error: "timed out after 20 s", ClientCommand: "ib_write_bw -d mlx5_0 10.0.0.2", ServerCommand: "ib_write_bw -d mlx5_0", ServerOutput: "Waiting for client to connect...\n"})
	c.Tasks = append(c.Tasks, record.Task{Play: "Validate the fabric", Name: "Raise the memlock limit", Module: "lineinfile", Handler: true, Seconds: 0.2, Results: []record.TaskResult{
		{Host: c.Hosts[0].Name, Status: record.TaskChanged, Diff: "--- before\n+++ after\n@@ -1 +1 @@\n-* hard memlock 64\n+* hard memlock unlimited\n", Warnings: []string{"the limit applies from the next login"}},
		{Host: last, Status: record.TaskIgnored, Message: "exit status 1", Output: "limits.conf: Read-only file system\n"},
		{Host: "spare1", Status: record.TaskUnreachable, Message: "dial tcp 10.0.0.99:22: connection refused"},
	}})
	return c
}

// Concluded gives the run its verdict.
func (c *Cluster) Concluded() *record.Record {
	c.Conclude(c.Run.Started.Add(47*time.Second), false)
	c.SetComparison(c.Comparison)
	return &c.Record
}

// EveryResult has a port of each result, a card that is gone, a host with no port and a finding with no culprit.
func EveryResult() *record.Record {
	c := NewCluster(8, 1).Slow(2, 0).Troubled()
	idle, doubtful := c.Port(5, 0), c.Port(7, 0)
	c.Tests = slices.DeleteFunc(c.Tests, func(t record.Test) bool {
		return t.Client == idle || t.Server == idle || t.Gbps != nil && t.Server == doubtful
	})
	c.Measure(5, c.Port(0, 0), doubtful, 20)
	c.Untested = append(c.Untested, record.Untested{Host: "node06", Port: idle, Reason: "job 7 runs there"})
	c.Findings = append(c.Findings,
		record.Finding{Severity: record.SeverityFail, Code: "device_missing", Hosts: []string{"node02"}, Ports: []string{"node02/mlx5_9/1"}, Summary: "The card is gone."},
		record.Finding{Severity: record.SeverityFail, Code: "inconclusive", Summary: "One test was slow."})
	return c.Concluded()
}

// Cabled puts each port on a leaf, and gives the leaf's uplink a fault.
func Cabled(rec *record.Record) *record.Record {
	uplink := [2]record.Attachment{{Switch: "leaf1", SwitchPort: "33"}, {Switch: "spine1", SwitchPort: "1"}}
	rec.Topology = &record.Topology{
		Switches: []record.Switch{{Name: "leaf1", Source: "ibnetdiscover"}, {Name: "spine1", Source: "ibnetdiscover"}},
		Links:    []record.SwitchLink{{Ends: uplink, Rate: "1X HDR"}},
		Subnets:  []record.Subnet{{ID: "0x1", Managers: []record.SubnetManager{{Node: "ufm1", State: "master"}}}},
	}
	for i, host := range rec.Hosts {
		for _, port := range host.Ports {
			rec.Topology.Attachments = append(rec.Topology.Attachments, record.Attachment{Port: port.ID, Switch: "leaf1", SwitchPort: fmt.Sprint(i + 1)})
		}
	}
	rec.Findings = append(rec.Findings, record.Finding{Severity: record.SeverityFail, Code: "switch_link", SwitchPorts: uplink[:]})
	rec.Diagnostics = []string{"/cases/one.tar.gz"}
	rec.Conclude(rec.Run.Finished, false)
	return rec
}

// SlowAtOneSize has two ports that pass at 1 MiB and fail at 64 KiB, with no proof against either.
func SlowAtOneSize() *Cluster {
	c := NewCluster(2, 1)
	for host := range 2 {
		c.Measure(4+host, c.Port(host, 0), c.Port(1-host, 0), 60)
		c.Tests[len(c.Tests)-1].SizeBytes = 64 << 10
	}
	c.Findings = append(c.Findings, record.NewFinding(record.SeverityFail, finding.Inconclusive, "2 tests failed"))
	return c
}

// StatusOf returns that of a folder with only this run.
func StatusOf(rec *record.Record) *record.Status {
	status, ref := &record.Status{}, rec.Run.Ref()
	for _, f := range rec.Findings {
		f.Since = &ref
		status.Add(record.OpenFinding{Finding: f, Run: ref.ID, Seen: ref}, rec.Run.Finished)
	}
	return status
}

// Collectives tests each host with the next, and then the others together. The second host is slow.
func (c *Cluster) Collectives() *Cluster {
	add := func(pattern string, gbps float64, hosts ...record.Host) {
		test := record.Test{Tool: "all_reduce_perf", Metric: record.BusBandwidth, Round: 6, Pattern: pattern, Settings: "all_reduce_perf scope=" + pattern + " NCCL_P2P_DISABLE=1",
			SizeBytes: 1 << 30, Status: record.TestPass, Value: &gbps, MinGbps: new(2560.0), ClientCommand: "mpirun -np 16 all_reduce_perf -b 1G",
			Members: lists.Map(hosts, func(h record.Host) record.Participant {
				return record.Participant{Port: h.Name, Measure: record.MeasureBus}
			})}
		if gbps < *test.MinGbps {
			test.Status, test.ClientOutput = record.TestFail, "# Avg bus bandwidth    : 150\n"
		}
		c.Tests = append(c.Tests, test)
	}
	for h, host := range c.Hosts {
		gbps := 3040.0
		if h < 2 {
			gbps = 1200
		}
		add("pair", gbps, host, c.Hosts[(h+1)%len(c.Hosts)])
	}
	add("cluster", 2960, slices.Concat(c.Hosts[:1], c.Hosts[2:])...)
	return c
}
