package report

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// listedLinks is how many links a line names.
const listedLinks = 4

// TellsOfLinks is false of a report of the release 3d536d5, whose exports must stay as they were.
func TellsOfLinks(counts record.Counts) bool { return counts.Links > 0 || counts.LinksUnknown }

// LinkCoverage writes "22 of 24 links between switches proved", or "" where there is no such link to speak of.
func LinkCoverage(counts record.Counts) string {
	var parts []string
	unknown := "links between switches are unknown"
	if counts.Links > 0 {
		parts, unknown = []string{Thousands(counts.LinksProved) + " of " + Count(counts.Links, "link") + " between switches proved"}, "others are unknown"
	}
	if counts.LinksUnknown {
		parts = append(parts, unknown)
	}
	if counts.Samples > 0 && len(parts) > 0 {
		parts = append(parts, "and "+Count(counts.Samples, "sample")+" ran")
	} else if counts.LinksUnknown {
		parts = append(parts, "and no sample ran")
	}
	return strings.Join(parts, ", ")
}

// UnprovedLinks are the cables that one reason kept from being proved.
type UnprovedLinks struct {
	Reason string
	Cables []record.Cable
}

// FoldUnproved groups the links that were not proved by their reason, the most common first.
func FoldUnproved(rec *record.Record) []UnprovedLinks {
	unproved := lists.Filter(rec.Cables(), func(c record.Cable) bool { return c.Unproved() != "" })
	groups := lists.Map(lists.GroupBy(unproved, record.Cable.Unproved), func(alike []record.Cable) UnprovedLinks {
		return UnprovedLinks{alike[0].Unproved(), alike}
	})
	slices.SortStableFunc(groups, func(a, b UnprovedLinks) int { return cmp.Compare(len(b.Cables), len(a.Cables)) })
	return groups
}

// Line writes "2 links not proved: no route uses it".
func (u UnprovedLinks) Line() string {
	return Count(len(u.Cables), "link") + " not proved: " + u.Reason
}

// Names lists the first of the links.
func (u UnprovedLinks) Names() string { return someLinks(lists.Map(u.Cables, CableName)) }

// CableName writes "leaf1 port 33 ↔ spine1 port 1".
func CableName(c record.Cable) string { return Link{From: c[0].From, To: c[0].To}.String() }

func someLinks(names []string) string { return strings.Join(AndMore(names, listedLinks, ""), ", ") }

// Link is a cable that a finding names. If OneWay is set, only the traffic that leaves From suffers.
type Link struct {
	From, To record.Attachment
	OneWay   bool
}

func (l Link) String() string {
	switch {
	case l.To.Switch == "":
		return l.From.Place()
	case l.OneWay:
		return l.From.Place() + " → " + l.To.Place()
	}
	return l.From.Place() + " ↔ " + l.To.Place()
}

// LinksOf returns the cables of a finding that names no host.
func LinksOf(f record.Finding) []Link {
	if f.NamesHosts() {
		return nil
	}
	suffers := lists.Set(f.Directions)
	var links []Link
	for ends := range slices.Chunk(f.SwitchPorts, 2) {
		link := Link{From: ends[0]}
		if len(ends) == 2 {
			link.To, link.OneWay = ends[1], suffers[ends[0].Place()] != suffers[ends[1].Place()]
		}
		if link.OneWay && suffers[link.To.Place()] {
			link.From, link.To = link.To, link.From
		}
		links = append(links, link)
	}
	return links
}

// BlamesSwitch is true of a finding on all the links of its Switches.
func BlamesSwitch(f record.Finding) bool {
	return len(f.Switches) > 0 && len(f.SwitchPorts) > 0 && !f.NamesHosts()
}

// LinkList names the first of a finding's cables, each by both ends.
func LinkList(f record.Finding) string { return someLinks(lists.Map(LinksOf(f), Link.String)) }

// LinkCulprit says which link, switch or path a finding that names no host is about, or is "".
func LinkCulprit(f record.Finding) string {
	switch links := LinksOf(f); {
	case BlamesSwitch(f):
		return "switch " + strings.Join(f.Switches, " or ") + ", on " + Count(len(links), "link")
	case f.Undecided && len(links) > 1:
		return "one of these links: " + LinkList(f)
	case len(links) > 0:
		return LinkList(f)
	case f.NamesHosts() || len(f.Switches) == 0:
		return ""
	case f.Code == finding.UplinksUneven:
		return "the uplinks of " + hostlist.Fold(f.Switches)
	case len(f.Switches) == 2 && f.Switches[0] != f.Switches[1]:
		return "a path between " + f.Switches[0] + " and " + f.Switches[1]
	}
	return "a path to or from " + hostlist.Fold(f.Switches)
}

// FoundByTraffic reports whether a finding says more of its links than which they are. None of the release 3d536d5 does.
func FoundByTraffic(f record.Finding) bool {
	return !f.NamesHosts() && (len(f.Directions)+len(f.Switches) > 0 || f.Undecided)
}

// BisectionLine writes "3050.2 Gb/s in 16 tests (the topology allows 3200.0, the routes allow 3100.0), round 1 on FABRIC".
func BisectionLine(b record.Bisection) string {
	text := Figure(b.TotalGbps) + " Gb/s in " + Count(b.Tests, "test")
	var limits []string
	if b.TopologyGbps > 0 {
		limits = append(limits, "the topology allows "+Figure(b.TopologyGbps))
	}
	if b.RoutesGbps > 0 {
		limits = append(limits, "the routes allow "+Figure(b.RoutesGbps))
	}
	return text + " (" + cmp.Or(strings.Join(limits, ", "), "its limit is unknown") + "), round " + Thousands(b.Round) + " on " + cmp.Or(b.Fabric, "the fabric")
}
