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
	page := reporttest.Must(RenderIndex(Folder{Runs: []RunSummary{{Run: bad.Run, Counts: bad.Counts}, {Run: good.Run, Counts: good.Counts}}, Status: reporttest.StatusOf(bad)}))
	reporttest.WantAll(t, page, "<title>FAIL", "4 of 4 ports measured, 1 fault, 0 warnings, 1 new", `href="./2026-03-14T020000Z/report.html"`, `href="./javascript:%3Cb%3E%23%3F/report.html"`)
	reporttest.WantNone(t, page, "<script", "script-src", "<b>#")
	if strings.Index(page, `<a class="pass"`) > strings.Index(page, `<a class="fail"`) {
		t.Error("the history does not run from old to new")
	}
	reporttest.WantAll(t, reporttest.Must(RenderIndex(Folder{Status: &record.Status{}})), "No run yet")
}

func TestALaterPassDoesNotHideAnOpenFault(t *testing.T) {
	bad := reporttest.NewCluster(4, 1).Slow(1, 0).Concluded()
	runs := []RunSummary{{Run: record.Run{ID: "later", Kind: record.KindPlaybook, Status: record.VerdictPass}}, {Run: bad.Run, Counts: bad.Counts}}
	reporttest.WantAll(t, reporttest.Must(RenderIndex(Folder{Runs: runs, Status: reporttest.StatusOf(bad)})), "<title>FAIL", "1 open fault", bad.Findings[0].Ports[0])
	reporttest.WantAll(t, reporttest.Must(RenderIndex(Folder{Runs: runs[:1], Status: &record.Status{}})), "<title>INCOMPLETE", "no run has measured the fabric")
}
