package report

import (
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// OutcomesByGravity is the order in which a recheck's ports are shown.
var OutcomesByGravity = []record.Outcome{
	record.OutcomeStillFailing, record.OutcomeNewlyFailing, record.OutcomeNotMeasured, record.OutcomeWarned, record.OutcomeMended, record.OutcomeWell,
}

// OutcomeWords writes "still failing".
func OutcomeWords(outcome record.Outcome) string {
	return strings.ReplaceAll(string(outcome), "_", " ")
}

// recheckTally writes "1 port still failing, 3 mended", or "" for another kind of run.
func recheckTally(r *record.Recheck) string {
	if r == nil {
		return ""
	}
	noun := "port"
	if !slices.ContainsFunc(r.Ports, func(port record.RecheckedPort) bool { return port.Port != "" }) {
		noun = "host"
	}
	var parts []string
	for _, outcome := range OutcomesByGravity {
		switch n := lists.Count(r.Ports, func(port record.RecheckedPort) bool { return port.Outcome == outcome }); {
		case n > 0 && len(parts) == 0:
			parts = append(parts, Count(n, noun)+" "+OutcomeWords(outcome))
		case n > 0:
			parts = append(parts, Thousands(n)+" "+OutcomeWords(outcome))
		}
	}
	if len(r.Open) > 0 {
		parts = append(parts, Thousands(len(r.Open))+" left open")
	}
	return strings.Join(parts, ", ")
}
