package report

import (
	"strings"
	"testing"

	"rdmarun/internal/record"
)

func TestIndexLeadsWithTheNewestRun(t *testing.T) {
	good, bad := newCluster(4, 1).concluded(), newCluster(4, 1).slow(1, 0).concluded()
	bad.Run.ID = "javascript:<b>#?"
	bad.Counts.New, good.Counts.Mended = 1, 2
	page := must(renderIndex([]runSummary{{Run: bad.Run, Counts: bad.Counts}, {Run: good.Run, Counts: good.Counts}}))
	wantAll(t, page, "<title>FAIL", "4 of 4 ports measured, 1 fault, 0 warnings, 1 new", `href="./2026-03-14T020000Z/report.html"`, `href="./javascript:%3Cb%3E%23%3F/report.html"`)
	wantNone(t, page, "<script", "script-src", "<b>#")
	if strings.Index(page, `<a class="pass"`) > strings.Index(page, `<a class="fail"`) {
		t.Error("the history does not run from old to new")
	}
	wantAll(t, must(renderIndex(nil)), "No run yet")
}

func TestAPartialPassDoesNotHideTheLastVerdict(t *testing.T) {
	bad := newCluster(4, 1).slow(1, 0).concluded()
	for _, partial := range []runSummary{
		{Run: record.Run{Kind: record.KindRecheck}, Counts: record.Counts{Measured: 4}},
		{Run: record.Run{Kind: record.KindValidate, Limit: "node01"}, Counts: record.Counts{Measured: 4}},
		{Run: record.Run{Kind: record.KindPlaybook}},
	} {
		partial.Run.Status = record.VerdictPass
		wantAll(t, must(renderIndex([]runSummary{partial, {Run: bad.Run, Counts: bad.Counts}})), "<title>FAIL", "Since then, 1 run passed")
		wantAll(t, must(renderIndex([]runSummary{partial})), "<title>PASS", "Latest run")
	}
}
