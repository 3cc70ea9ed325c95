package report

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// OutcomesByGravity is the order in which a recheck's ports are shown.
var OutcomesByGravity = []record.Outcome{
	record.OutcomeStillFailing, record.OutcomeNewlyFailing, record.OutcomeNotMeasured, record.OutcomeWarned, record.OutcomeFixed, record.OutcomeHealthy,
}

// recheckTally writes "1 port still failing, 3 fixed", or "" for another kind of run.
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
			parts = append(parts, Count(n, noun)+" "+outcome.Words())
		case n > 0:
			parts = append(parts, Thousands(n)+" "+outcome.Words())
		}
	}
	for _, outcome := range OutcomesByGravity {
		taken := lists.Filter(r.Links, func(link record.RecheckedLink) bool { return link.Outcome == outcome && !link.LeftOut })
		for _, alike := range lists.GroupBy(taken, linkNoun) {
			parts = append(parts, Count(len(alike), linkNoun(alike[0]))+" "+outcome.Words())
		}
	}
	if n := len(r.Open) + lists.Count(r.Links, func(link record.RecheckedLink) bool { return link.LeftOut }); n > 0 {
		parts = append(parts, Thousands(n)+" left open")
	}
	return strings.Join(parts, ", ")
}

func missedLink(r *record.Recheck) bool {
	return r != nil && slices.ContainsFunc(r.Links, func(link record.RecheckedLink) bool {
		return link.Outcome == record.OutcomeNotMeasured && !link.LeftOut
	})
}

func linkNoun(link record.RecheckedLink) string {
	switch {
	case len(link.SwitchPorts) == 0:
		return "path"
	case BlamesSwitch(link.Finding):
		return "switch fault"
	}
	return "link"
}

// LinkRow is a rechecked link or path in words. After is "" if it was not measured.
type LinkRow struct {
	record.RecheckedLink
	Name, Before, After string
}

// LinkRows returns a recheck's links, the gravest first.
func LinkRows(r *record.Recheck) []LinkRow {
	figure := func(gbps *float64) string {
		if gbps == nil {
			return "no figure"
		}
		return Figure(*gbps) + " Gb/s"
	}
	rows := lists.Map(r.Links, func(link record.RecheckedLink) LinkRow {
		f := link.Located()
		row := LinkRow{link, LinkCulprit(f), string(f.Code) + "; " + figure(link.BeforeGbps), figure(link.AfterGbps)}
		switch {
		case f.Missing:
			row.Before = string(f.Code) + "; gone"
		case link.Outcome == record.OutcomeNewlyFailing && link.BeforeGbps == nil:
			row.Before = "no failure"
		}
		if link.Outcome == record.OutcomeNotMeasured {
			row.After = ""
		}
		row.Name = cmp.Or(row.Name, "a path among "+hostlist.Fold(link.Hosts))
		return row
	})
	slices.SortStableFunc(rows, func(a, b LinkRow) int {
		return slices.Index(OutcomesByGravity, a.Outcome) - slices.Index(OutcomesByGravity, b.Outcome)
	})
	return rows
}
