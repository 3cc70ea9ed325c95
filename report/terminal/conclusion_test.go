package terminal

import (
	"testing"

	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/page"
	"rdmarun/report/reporttest"
)

func TestVerdictClaimsNoMoreThanWasMeasured(t *testing.T) {
	for want, change := range map[string]func(*reporttest.Cluster){
		"PASS: no fault found on the 4 ports measured":                       func(*reporttest.Cluster) {},
		"PASS: the tasks passed on 4 hosts; the fabric was not measured":     func(c *reporttest.Cluster) { c.Tests = nil },
		"PASS: no task ran; the fabric was not measured":                     func(c *reporttest.Cluster) { c.Record = record.Record{} },
		"PASS: no fault found on the 2 ports measured; 2 ports not measured": func(c *reporttest.Cluster) { c.Tests = c.Tests[:1] },
		"PASS: no fault found on the 4 ports measured; 1 task failure ignored or rescued": func(c *reporttest.Cluster) {
			c.Tasks[0].Results[0].Status = record.TaskIgnored
		},
		"WARN: 1 warning: degraded PCIe link on node01/mlx5_0/1; 4 ports measured; 4 tests did not pass": func(c *reporttest.Cluster) {
			c.Slow(0, 0).Findings[0].Severity = record.SeverityWarn
		},
		"INCOMPLETE: some ports not tested":                          func(c *reporttest.Cluster) { c.Run.CoverageShort = true },
		"INCOMPLETE: 1 host unreachable (node02)":                    func(c *reporttest.Cluster) { c.Hosts[1].Status = record.HostUnreachable },
		"FAIL: a task failed on 1 host (node02)":                     func(c *reporttest.Cluster) { c.Hosts[1].Status = record.HostFailed },
		"FAIL: an error stopped the run":                             func(c *reporttest.Cluster) { c.Run.Error = "bad include" },
		"FAIL: 1 fault found: degraded PCIe link on node03/mlx5_0/1": func(c *reporttest.Cluster) { c.Slow(2, 0) },
		"INCOMPLETE: some of the tests could not be run": func(c *reporttest.Cluster) {
			c.Run.CoverageShort = true
			c.Untested = append(c.Untested, record.Untested{Host: "node01", Port: "node01/mlx5_0/1", Reason: "no ib_write_lat"})
		},
		"FAIL: 2 faults found: degraded PCIe link on node03/mlx5_0/1, failed tests with no proven culprit": func(c *reporttest.Cluster) {
			c.Slow(2, 0)
			c.Findings = append(c.Findings, record.Finding{Severity: record.SeverityFail, Code: "inconclusive"})
		},
	} {
		c := reporttest.NewCluster(4, 1).OnOneSwitch()
		change(c)
		reporttest.WantAll(t, replay(c.Concluded(), 0), "\n"+want+"\n")
	}
}

func TestInterruptionAndCheckModeAreSaid(t *testing.T) {
	c := reporttest.NewCluster(2, 1)
	c.Run.CheckMode = true
	c.Conclude(c.Run.Started, true)
	for _, form := range []string{replay(&c.Record, 0), reporttest.Must(page.Render(&c.Record))} {
		reporttest.WantAll(t, form, "INTERRUPTED", "results are partial", report.CheckModeNote, "0 would change")
		reporttest.WantNone(t, form, "no fault found")
	}
}

func TestHostsLeftHalfwayAreNotCalledSkipped(t *testing.T) {
	rec := &record.Record{Hosts: []record.Host{
		{Name: "n1", Status: record.HostSkipped, Changed: 1, Error: "the run was interrupted"},
		{Name: "n2", Status: record.HostSkipped},
	}}
	rec.Conclude(rec.Run.Started, true)
	reporttest.WantAll(t, replay(rec, 0), "1 unfinished, 1 skipped; 1 changed", "unfinished: n1: the run was interrupted")
}

func TestSuspectsAreShownWhereNoCulpritIs(t *testing.T) {
	c := reporttest.NewCluster(2, 1)
	c.Findings = []record.Finding{{Severity: record.SeverityFail, Code: "inconclusive", Evidence: []string{"suspects: node[01-02]"}}}
	reporttest.WantAll(t, replay(c.Concluded(), 0), "fail inconclusive: no culprit named", "suspects: node[01-02]")
}

func TestFindingsNameTheirSwitchPorts(t *testing.T) {
	rec := reporttest.Cabled(reporttest.NewCluster(3, 1).Slow(1, 0).Concluded())
	reporttest.WantAll(t, replay(rec, 0), "switch: leaf1 port 2\n", "fail switch_link: leaf1 port 33 ↔ spine1 port 1\n",
		"3 ports on 1 switch; 1 link between switches", "Diagnostics: /cases/one.tar.gz")
}

func TestTheSummaryAccountsForEveryLink(t *testing.T) {
	reporttest.WantAll(t, replay(reporttest.BadLinks().Concluded(), 0), "fail switch_link: leaf1 port 2 → spine1 port 1\n",
		"fail switch_link: one of these links: spine2 port 3 → leaf2 port 4, spine2 port 5 → leaf3 port 4\n",
		"3 links: "+reporttest.NoRoute+"\n    leaf1 port 5 ↔ spine2 port 2, ", "2 links: the tests through it failed\n", "1 link: found at fault\n",
		"links:     10 of 16 links between switches proved\n", "bisection: 701.5 Gb/s in 4 tests (the topology allows 800.0, the routes allow 750.0), round 4 on mlx5_0/1\n")
	slow := reporttest.FatTree(reporttest.Tree{Pods: 1, Leaves: 6, Spines: 2, Parallel: 1}).SlowSwitch("spine2").Concluded()
	reporttest.WantAll(t, replay(slow, 0), "fail switch_link: switch spine2, on 6 links\n", "links: spine2 port 1 → leaf1 port 3, ", ", and 2 more\n")
}
