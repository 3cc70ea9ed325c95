package page

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// untestedGroup is the hosts and ports that one cause kept from a test.
type untestedGroup struct {
	report.Remark
	// Each has their own reasons, where those say more than the Text.
	Each capped[string]
}

// notTested adds the hosts and ports that no test reached and for which no task gave a reason.
func notTested(rec *record.Record) []record.Untested {
	if len(rec.Tests) == 0 {
		return rec.Untested
	}
	accounted := map[string]bool{}
	for _, test := range rec.Tests {
		for _, participant := range test.Participants() {
			accounted[participant.Port] = true
		}
	}
	for _, entry := range rec.Untested {
		accounted[entry.Name()] = true
	}
	untested := slices.Clone(rec.Untested)
	for _, host := range lists.Filter(rec.Hosts, func(h record.Host) bool { return !accounted[h.Name] }) {
		if len(host.Ports) == 0 {
			untested = append(untested, record.Untested{Host: host.Name, Reason: "no port of the host is known"})
		}
		for _, port := range lists.Filter(host.Ports, func(p record.Port) bool { return !accounted[p.ID] && p.LeftOut == "" }) {
			untested = append(untested, record.Untested{Port: port.ID, Reason: "no test of this run included the port"})
		}
	}
	return untested
}

func foldUntested(untested []record.Untested) []untestedGroup {
	return lists.Map(lists.GroupBy(untested, sharedCause), func(alike []record.Untested) untestedGroup {
		group := untestedGroup{Remark: report.Remark{Names: lists.Distinct(lists.Map(alike, record.Untested.Name)), Text: alike[0].Reason}}
		if reasons := lists.Distinct(lists.Map(alike, func(u record.Untested) string { return u.Reason })); len(reasons) > 1 {
			group.Text, group.Each = sharedCause(alike[0]), capAt(reasons, mostEvidence)
		}
		return group
	})
}

// sharedCause leaves out the clause that names the port itself and all that follows, as that is its own test.
func sharedCause(u record.Untested) string {
	before, _, own := strings.Cut(u.Reason, u.Port)
	if !own || u.Port == "" {
		return u.Reason
	}
	return cmp.Or(before[:max(strings.LastIndex(before, ": "), 0)], "its test gave nothing to judge it by")
}
