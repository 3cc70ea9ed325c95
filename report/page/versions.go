package page

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

const mostVersions = 50

// versionsView says who runs which version of one thing, the most common first.
type versionsView struct {
	What     string
	Versions capped[report.Remark]
}

func versionsViews(rec *record.Record) []versionsView {
	type entry struct {
		what string
		report.Remark
	}
	var systems, cards []entry
	for _, host := range rec.Hosts {
		if s := host.System; s != nil {
			name := []string{host.Name}
			systems = append(systems, entry{"Distribution", report.Remark{Names: name, Text: s.Distribution}}, entry{"Kernel", report.Remark{Names: name, Text: s.Kernel}},
				entry{"Driver", report.Remark{Names: name, Text: s.Driver}}, entry{"perftest", report.Remark{Names: name, Text: s.Perftest}})
		}
		for _, port := range host.Ports {
			// Firmware versions compare only within one kind of card.
			what := "Firmware"
			if kind := cmp.Or(port.PSID, port.Model); kind != "" {
				what += " of " + kind
			}
			cards = append(cards, entry{what, report.Remark{Names: []string{port.ID}, Text: port.Firmware}})
		}
	}
	return lists.Map(lists.GroupBy(slices.Concat(systems, cards), func(e entry) string { return e.what }), func(alike []entry) versionsView {
		versions := report.FoldRemarks(lists.Map(alike, func(e entry) report.Remark { return e.Remark }))
		slices.SortStableFunc(versions, func(a, b report.Remark) int { return cmp.Compare(len(b.Names), len(a.Names)) })
		return versionsView{alike[0].what, capAt(versions, mostVersions)}
	})
}
