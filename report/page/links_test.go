package page

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

// threeTiers has 104 switches, a slow link to a core, and a slow spine.
func threeTiers() *reporttest.Cluster {
	return reporttest.FatTree(reporttest.Tree{Pods: 5, Leaves: 8, Spines: 8, Cores: 3, Parallel: 2}).SlowLinks(0, 700).SlowSwitch("spine12").Unrouted(90)
}

// hugeTree has 16,384 links.
func hugeTree() *reporttest.Cluster {
	return reporttest.FatTree(reporttest.Tree{Pods: 8, Leaves: 32, Spines: 32, Cores: 32, Parallel: 1}).SlowLinks(0, 700)
}

func TestPageTellsOfTheLinksWithoutScripts(t *testing.T) {
	reporttest.WantAll(t, pageText(reporttest.BadLinks().Concluded()), "Links proved 10 of 16", "3 "+reporttest.NoRoute, "mlx5_0/1 4 4 701.5 800.0 750.0",
		"leaf1 port 2 spine1 port 1 towards spine1", "spine2 port 3 leaf2 port 4 towards leaf2 spine2 port 5 leaf3 port 4 towards leaf3")
	reporttest.WantAll(t, pageText(reporttest.Sampled().Concluded()), "unknown 8 samples ran")
	reporttest.WantNone(t, pageText(reporttest.NewCluster(2, 1).OnOneSwitch().Concluded()), "Links", "links")
}

func TestIndexCountsTheLinks(t *testing.T) {
	bad, sampled := reporttest.BadLinks().Concluded(), reporttest.Sampled().Concluded()
	reporttest.WantAll(t, reporttest.Must(RenderIndex(Folder{Runs: []RunSummary{{bad.Run, bad.Counts}, {sampled.Run, sampled.Counts}}, Status: reporttest.StatusOf(bad)})),
		"; 10 of 16 links between switches proved", `report.html#links">10 of 16`, `"Links">unknown`, "leaf1 port 2 → spine1 port 1")
}

func TestOnlyTheSwitchWhoseLinksAreAllAtFaultIsMarked(t *testing.T) {
	marked := lists.Filter(fabricOf(threeTiers()).Switches, func(s switchData) bool { return s.Mark != "" })
	if diff := cmp.Diff([]string{"spine12", "spine21", "core13"}, lists.Map(marked, func(s switchData) string { return s.Name })); diff != "" {
		t.Error(diff)
	}
}

func TestLinksBearTheirResults(t *testing.T) {
	c := reporttest.BadLinks().SlowLinks(0, 4)
	c.Findings[2].Severity, c.Findings[2].Acknowledged = record.SeverityInfo, &record.Acknowledgement{Severity: record.SeverityFail}
	c.Findings = append(c.Findings, record.Finding{Severity: record.SeverityFail, Code: finding.SwitchLink,
		SwitchPorts: []record.Attachment{{Switch: "leaf1", SwitchPort: "9"}, {Switch: "spine3", SwitchPort: "1"}}})
	links := fabricOf(c).Links
	for i, want := range map[int]string{
		0: "fail [fail pass] 1", 1: "pass [pass pass] 0", 3: "untested [pass untested] 0", 4: "acknowledged [acknowledged pass] 1", 6: "suspect [pass suspect] 1", 16: "fail [] 1",
	} {
		if got := fmt.Sprintf("%s %v %d", links[i].Mark, lists.Map(links[i].Ways, func(w wayData) mark { return w.Mark }), len(links[i].Findings)); got != want || links[i].Absent != (i == 16) {
			t.Errorf("link %d is %q, want %q", i, got, want)
		}
	}
}

func TestPageStaysLightWithManyLinks(t *testing.T) {
	t.Parallel()
	if page := reporttest.Must(Render(hugeTree().Concluded())); len(page) > 500_000 {
		t.Errorf("the page is %s", report.ByteSize(int64(len(page))))
	}
}
