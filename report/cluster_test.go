package report

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// cluster builds the record of a validation: each port sends to the next host
// and to the one before.
type cluster struct {
	record.Record
}

func newCluster(hosts, rails int) *cluster {
	c := &cluster{}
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
			c.measure(1, c.port(h, rail), c.port((h+1)%hosts, rail), 195.5+2*noise.Float64())
			c.measure(2, c.port((h+1)%hosts, rail), c.port(h, rail), 195.5+2*noise.Float64())
			c.Tests = append(c.Tests, record.Test{Tool: "ib_write_lat", Round: 3, Client: c.port(h, rail), Server: c.port((h+1)%hosts, rail),
				Status: record.TestPass, SizeBytes: 2, LatencyUs: new(1.1 + noise.Float64()/5)})
		}
	}
	return c
}

func (c *cluster) port(host, rail int) string { return c.Hosts[host].Ports[rail].ID }

func (c *cluster) measure(round int, client, server string, gbps float64) {
	test := record.Test{Tool: "ib_write_bw", Round: round, Client: client, Server: server, Status: record.TestPass, Gbps: &gbps, MinGbps: new(178.9),
		SizeBytes: 1 << 20, ServerCommand: "ib_write_bw -d mlx5_0 -s 1048576 -D 5 -p 18515", ClientCommand: "ib_write_bw -d mlx5_0 -s 1048576 -D 5 -p 18515 10.0.0.7"}
	if gbps < *test.MinGbps {
		test.Status = record.TestFail
		test.ClientOutput = fmt.Sprintf(" #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]\n 1048576    17600            0.00               %.2f\n", gbps)
	}
	c.Tests = append(c.Tests, test)
}

// slow makes a port run at a quarter of its rate, and names it in a finding.
func (c *cluster) slow(host, rail int) *cluster {
	port := c.port(host, rail)
	touches := func(t record.Test) bool { return t.Gbps != nil && (t.Client == port || t.Server == port) }
	again := lists.Filter(c.Tests, touches)
	c.Tests = slices.DeleteFunc(c.Tests, touches)
	for _, test := range again {
		c.measure(test.Round, test.Client, test.Server, 49.2)
	}
	c.Findings = append(c.Findings, record.Finding{Severity: record.SeverityFail, Code: "pcie_degraded", Ports: []string{port}, Hosts: []string{c.Hosts[host].Name},
		Summary: "The card's PCIe link trained at x4, but card and slot can do x16.", Fix: "Reseat the card; if it stays at x4, move it to another slot.",
		Evidence: []string{"current_link_width is 4, max_link_width is 16", "49.2 Gb/s from " + again[0].Client + " to " + again[0].Server + ", floor 178.9"}})
	return c
}

// troubled adds one of everything else that can go wrong.
func (c *cluster) troubled() *cluster {
	last := c.Hosts[len(c.Hosts)-1].Name
	c.Hosts = append(c.Hosts, record.Host{Name: "spare1", Status: record.HostUnreachable, Error: "dial tcp 10.0.0.99:22: connection refused"})
	c.Untested = append(c.Untested, record.Untested{Host: "spare1", Reason: "the host was unreachable"})
	c.Findings = append(c.Findings, record.Finding{Severity: record.SeverityWarn, Code: "firmware_mismatch", Ports: []string{c.port(0, 0)}, Hosts: []string{c.Hosts[0].Name},
		Summary: "The card runs firmware 20.31.1014; similar cards run 20.39.1002.", Fix: "Update it with rdma_firmware."})
	c.Hosts[0].Ports[0].Firmware = "20.31.1014"
	c.Hosts[0].Changed = 1
	c.Tests = append(c.Tests, record.Test{Tool: "ib_write_bw", Round: 4, Client: c.port(0, 0), Server: c.port(1, 0), Status: record.TestError, SizeBytes: 1 << 20,
		Error: "timed out after 20 s", ClientCommand: "ib_write_bw -d mlx5_0 10.0.0.2", ServerCommand: "ib_write_bw -d mlx5_0", ServerOutput: "Waiting for client to connect...\n"})
	c.Tasks = append(c.Tasks, record.Task{Play: "Validate the fabric", Name: "Raise the memlock limit", Module: "lineinfile", Handler: true, Seconds: 0.2, Results: []record.TaskResult{
		{Host: c.Hosts[0].Name, Status: record.TaskChanged, Diff: "--- before\n+++ after\n@@ -1 +1 @@\n-* hard memlock 64\n+* hard memlock unlimited\n", Warnings: []string{"the limit applies from the next login"}},
		{Host: last, Status: record.TaskIgnored, Message: "exit status 1", Output: "limits.conf: Read-only file system\n"},
		{Host: "spare1", Status: record.TaskUnreachable, Message: "dial tcp 10.0.0.99:22: connection refused"},
	}})
	return c
}

func (c *cluster) concluded() *record.Record {
	c.Conclude(c.Run.Started.Add(47*time.Second), false)
	return &c.Record
}
