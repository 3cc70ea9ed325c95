package page

import (
	"fmt"
	"strings"
	"testing"

	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			t.Fatalf("%q is missing or out of order", part)
		}
	}
}

func TestAnUnreachableHostRanksAboveWarningsAndHasAFix(t *testing.T) {
	problems := []string{"Reseat the card", "unreachable spare1", fixUnreachable, "Update it with rdma_firmware"}
	overview, work, _ := strings.Cut(pageText(reporttest.NewCluster(4, 1).Slow(1, 0).Troubled().Concluded()), "what to touch")
	wantInOrder(t, overview, problems...)
	wantInOrder(t, work, problems...)
}

func TestTheFirstScreenFoldsWarningsButNoFault(t *testing.T) {
	for faults, first := range map[int]int{0: usualLines, 15: 15, 39: mostLines} {
		cards := make([]findingCard, 40)
		for i := range faults {
			cards[i].Severity = record.SeverityFail
		}
		if lines := newProblemLines(capAt(cards, mostFindings), nil); len(lines.First) != first || len(lines.Folded) != 40-first {
			t.Errorf("%d faults: %d lines, and %d folded", faults, len(lines.First), len(lines.Folded))
		}
	}
}

func TestPortsThatOneCauseKeptFromATestAreOneRow(t *testing.T) {
	c := reporttest.NewCluster(4, 1)
	for h := range 3 {
		c.Untested = append(c.Untested, record.Untested{Host: c.Hosts[h].Name, Port: c.Port(h, 0),
			Reason: fmt.Sprintf("it had no healthy partner: round %d, %s to %s: 78 Gb/s", h+1, c.Port(3, 0), c.Port(h, 0))})
	}
	reporttest.WantAll(t, pageText(c.Concluded()), "node[01-03]/mlx5_0/1 3 it had no healthy partner Each test", "round 3, node04/mlx5_0/1 to node03/mlx5_0/1")
}

func TestAPageLinksToThePreviousRunButNotToAPinnedOne(t *testing.T) {
	const link = `href="../2026-03-13T020000Z/report.html"`
	reporttest.WantAll(t, reporttest.Must(Render(reporttest.NewCluster(2, 1).Rechecked().Concluded())), link, `href="../index.html"`)
	c := reporttest.NewCluster(2, 1).Nightly()
	reporttest.WantAll(t, reporttest.Must(Render(c.Concluded())), link)
	c.Comparison.Pinned = true
	reporttest.WantNone(t, reporttest.Must(Render(c.Concluded())), link)
}
