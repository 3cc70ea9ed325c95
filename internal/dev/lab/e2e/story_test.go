//go:build lab

package e2e_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
	"rdmarun/internal/sim/hardware"
)

func TestSlurmStoryOfAPortFromFaultToRepair(t *testing.T) {
	t.Parallel()
	const port = "node03/mlx5_0/1"
	s, reports := newSite(t, 5, ""), t.TempDir()
	night := func(status int) *record.Record {
		t.Helper()
		s.settled(t)
		return s.start(t, reports, "validate", "--slurm-allocate", "--slurm-drain=1", "-e", "rdma_perftest_duration=1").finish(t, status)
	}
	recheck := func(of *record.Record, status int, want record.Outcome) *record.Record {
		t.Helper()
		s.settled(t)
		report := s.start(t, reports, "recheck", "--slurm-resume", filepath.Join(reports, of.Run.ID, "report.json")).finish(t, status)
		if len(report.Recheck.Ports) != 1 || len(report.Slurm) != 1 {
			t.Fatalf("rechecked %+v, and in Slurm %+v", report.Recheck.Ports, report.Slurm)
		}
		wantEqual(t, port, want, report.Recheck.Ports[0].Outcome)
		return report
	}
	clean := func(report *record.Record) {
		t.Helper()
		wantEqual(t, "the night", "pass: 5 measured, 0 actions", fmt.Sprintf("%s: %d measured, %d actions", report.Run.Status, report.Counts.Measured, len(report.Slurm)))
	}

	clean(night(0))

	lab.Require(t, s.cards.Break(hardware.Fault{Kind: hardware.Slow, At: port}))
	bad := night(3)
	if bad.Counts.Fail != 1 || len(bad.Slurm) != 1 {
		t.Fatalf("%d faults, and in Slurm %+v", bad.Counts.Fail, bad.Slurm)
	}
	fault := bad.Findings[0]
	wantEqual(t, "the fault", "low_bandwidth ["+port+"] retest_within_switch new=true", fmt.Sprint(fault.Code, " ", fault.Ports, " ", fault.Proof, " new=", fault.New))
	drained := "drained " + bad.Slurm[0].Reason
	wantText(t, drained, "rdmarun: low_bandwidth on mlx5_0/1: "+port)
	s.settled(t)
	wantEqual(t, "the node", drained, s.node(t, "node03"))

	// A user's job takes one of the partners.
	s.Ask(t, "salloc --no-shell --job-name=user --nodelist=node01 2>&1")
	early := recheck(bad, 3, record.OutcomeStillFailing)
	wantEqual(t, "measured", "node02 node03 node04 node05", measured(early))
	wantEqual(t, "the action", record.NodeAction{Host: "node03", Action: "resume", Reason: "mlx5_0/1 is still failing"}, early.Slurm[0])
	wantEqual(t, "the node", drained, s.node(t, "node03"))
	s.Ask(t, "scancel --name=user")

	lab.Require(t, s.cards.Repair(port))
	wantEqual(t, "resumed", true, recheck(bad, 0, record.OutcomeFixed).Slurm[0].Done)
	s.awaitIdle(t)

	clean(night(0))
	wantEqual(t, "the allocations", "node[01-05]\nnode[01-05]\nnode[02,04-05]\nnode[01-02,04]\nnode[01-05]",
		s.Ask(t, "scontrol --oneliner show jobs | sed -n '/JobName=rdmarun/s/.* ReqNodeList=\\([^ ]*\\).*/\\1/p'"))
}

// settled waits until the jobs that were ended have gone.
func (s *site) settled(t *testing.T) {
	t.Helper()
	lab.Eventually(t, patience, "jobs to end", func() bool { return s.Ask(t, "squeue --noheader --states=completing") == "" })
}
