package page

import (
	"strings"
	"testing"

	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

func TestIndexLeadsWithTheNewestRun(t *testing.T) {
	good, bad := reporttest.NewCluster(4, 1).Concluded(), reporttest.NewCluster(4, 1).Slow(1, 0).Concluded()
	bad.Run.ID = "javascript:<b>#?"
	bad.Counts.New, good.Counts.Mended = 1, 2
	page := reporttest.Must(RenderIndex([]RunSummary{{Run: bad.Run, Counts: bad.Counts}, {Run: good.Run, Counts: good.Counts}}))
	reporttest.WantAll(t, page, "<title>FAIL", "4 of 4 ports measured, 1 fault, 0 warnings, 1 new", `href="./2026-03-14T020000Z/report.html"`, `href="./javascript:%3Cb%3E%23%3F/report.html"`)
	reporttest.WantNone(t, page, "<script", "script-src", "<b>#")
	if strings.Index(page, `<a class="pass"`) > strings.Index(page, `<a class="fail"`) {
		t.Error("the history does not run from old to new")
	}
	reporttest.WantAll(t, reporttest.Must(RenderIndex(nil)), "No run yet")
}

func TestAPartialPassDoesNotHideTheLastVerdict(t *testing.T) {
	bad := reporttest.NewCluster(4, 1).Slow(1, 0).Concluded()
	for _, partial := range []RunSummary{
		{Run: record.Run{Kind: record.KindRecheck}, Counts: record.Counts{Measured: 4}},
		{Run: record.Run{Kind: record.KindValidate, Limit: "node01"}, Counts: record.Counts{Measured: 4}},
		{Run: record.Run{Kind: record.KindPlaybook}},
	} {
		partial.Run.Status = record.VerdictPass
		reporttest.WantAll(t, reporttest.Must(RenderIndex([]RunSummary{partial, {Run: bad.Run, Counts: bad.Counts}})), "<title>FAIL", "Since then, 1 run passed")
		reporttest.WantAll(t, reporttest.Must(RenderIndex([]RunSummary{partial})), "<title>PASS", "Latest run")
	}
}
