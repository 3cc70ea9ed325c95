package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/record"
)

func TestExportsFollowARechecksOutcomes(t *testing.T) {
	for outcome, want := range map[record.Outcome]portResult{
		record.OutcomeMended: resultPass, record.OutcomeWarned: resultWarn,
		record.OutcomeStillFailing: resultFail, record.OutcomeNotMeasured: resultUntested,
	} {
		rec := newCluster(2, 1).concluded()
		host := rec.Hosts[0]
		rec.Recheck = &record.Recheck{Ports: []record.RecheckedPort{{Host: host.Name, Port: host.Ports[0].ID, Outcome: outcome, After: record.Condition{Codes: []string{"switch_link"}}}}}
		if outcome == record.OutcomeNotMeasured {
			rec.Untested = []record.Untested{{Host: host.Name, Port: host.Ports[0].ID, Reason: "its partners were slower"}}
		}
		rec.Conclude(rec.Run.Finished, false)
		if got := exportRows(rec)[0].result; got != want {
			t.Errorf("%s: got %s, want %s", outcome, got, want)
		}
		if junit := must(renderJUnit(rec)); want == resultFail && (strings.Count(junit, "<failure") != 2 || strings.Contains(junit, "no fault found")) {
			t.Error(junit)
		}
	}
}

func TestRetentionSparesTheRunsOfALaterRelease(t *testing.T) {
	folder := must(openFolder(t.TempDir()))
	var ids []string
	for night := range 4 {
		ids = append(ids, saveNight(folder, night, 2, 1))
	}
	path := filepath.Join(folder.dir, ids[1], jsonName)
	must(0, os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), `"schema": 1`, `"schema": 2`, 1)), 0o600))
	if removed := must(folder.prune(retention{Runs: 1}, time.Now())); len(removed) != 1 || removed[0] != ids[2] {
		t.Errorf("removed %v of %v", removed, ids)
	}
}
