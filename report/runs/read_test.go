package runs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/report"
	"rdmarun/report/reporttest"
)

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := strings.TrimSpace(reporttest.Must(report.JSON(reporttest.NewCluster(2, 1).Slow(0, 0).Concluded())))
	for size := 1; size < len(whole); size += 7 {
		if _, problem := decode([]byte(whole[:size])); problem == nil || !strings.Contains(problem.Message, "truncated") {
			t.Fatalf("%d of %d bytes gave %v", size, len(whole), problem)
		}
	}
}

func TestUnreadableReportsNameTheFileAndTheCause(t *testing.T) {
	whole := reporttest.Must(report.JSON(reporttest.NewCluster(2, 1).Concluded()))
	edited := func(old, replacement string) string { return strings.Replace(whole, old, replacement, 1) }
	for want, text := range map[string]string{
		"is empty":                       " \n",
		"not JSON":                       "<!doctype html>",
		`has no "schema"`:                `{"name": "x"}`,
		"not an rdmarun report":          `[1]`,
		"has format 2":                   `{"schema": 2, "run": "reshaped"}`,
		"damaged at line 2":              edited(`"schema": 1`, `"schema" 1`),
		"run.id cannot be a JSON bool":   edited(`"2026-03-14T020000Z"`, `true`),
		`run.status is "fine"`:           edited(`"pass"`, `"fine"`),
		"no list of findings":            edited(`"findings"`, `"findigs"`),
		`findings[0].severity is "FAIL"`: edited(`"findings": []`, `"findings": [{"severity": "FAIL"}]`),
		"findings[0] is a failure":       edited(`"findings": []`, `"findings": [{"severity": "fail"}]`),
		`tests[0].status is ""`:          edited(`"tests": [`, `"tests": [{},`),
		"more text follows":              whole + whole,
	} {
		path := filepath.Join(t.TempDir(), "old.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
	}
}

func TestAReportOpensByItsFolderAndWithFieldsOfLaterReleases(t *testing.T) {
	dir := saved(t, reporttest.NewCluster(2, 1).Concluded())
	if rec := reporttest.Must(Read(dir)); rec.Counts.Measured != 2 {
		t.Errorf("got %+v", rec.Counts)
	}
	later := "\ufeff" + strings.Replace(string(reporttest.Must(os.ReadFile(filepath.Join(dir, report.JSONFile)))), `"schema"`, `"added": [1], "schema"`, 1)
	if err := os.WriteFile(filepath.Join(dir, report.JSONFile), []byte(later), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(dir); err != nil {
		t.Error(err)
	}
}
