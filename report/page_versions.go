package report

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const pageVersions = 50

// versionsView says who runs which version of one thing, the most common first.
type versionsView struct {
	What     string
	Versions capped[remark]
}

func versionsViews(rec *record.Record) []versionsView {
	type entry struct {
		what string
		remark
	}
	var systems, cards []entry
	for _, host := range rec.Hosts {
		if s := host.System; s != nil {
			name := []string{host.Name}
			systems = append(systems, entry{"Distribution", remark{name, s.Distribution}}, entry{"Kernel", remark{name, s.Kernel}},
				entry{"Driver", remark{name, s.Driver}}, entry{"perftest", remark{name, s.Perftest}})
		}
		for _, port := range host.Ports {
			// Firmware versions compare only within one kind of card.
			what := "Firmware"
			if kind := cmp.Or(port.PSID, port.Model); kind != "" {
				what += " of " + kind
			}
			cards = append(cards, entry{what, remark{[]string{port.ID}, port.Firmware}})
		}
	}
	return lists.Map(lists.GroupBy(slices.Concat(systems, cards), func(e entry) string { return e.what }), func(alike []entry) versionsView {
		versions := foldRemarks(lists.Map(alike, func(e entry) remark { return e.remark }))
		slices.SortStableFunc(versions, func(a, b remark) int { return cmp.Compare(len(b.Names), len(a.Names)) })
		return versionsView{alike[0].what, capAt(versions, pageVersions)}
	})
}
