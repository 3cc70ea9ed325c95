package page

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

const (
	mostFindings = 300
	mostJobs     = 1000
	mostEvidence = 12
	// A finding of up to separatePlaces ports has a row for each; more are folded.
	separatePlaces = 8
	mostPlaces     = 256
)

// findingCard is the findings that say the same of different culprits.
type findingCard struct {
	record.Finding
	Culprits []string
	// Link says which link, switch or path a finding without Culprits is about, and Links has its cables.
	Link   string
	Links  capped[report.Link]
	Proof  capped[string]
	Places capped[place]
	// Planned says where the plan has the culprits' cables.
	Planned capped[string]
}

// place tells a technician what to touch: the same port of one or more hosts, or a port of a switch.
type place struct {
	Hosts []string
	// ID is set for a single port.
	ID                         string
	Device, PCIAddress, Netdev string
	Switch                     string
	SwitchPorts                []string
}

// SwitchPort is where a lone culprit is cabled, or "".
func (c findingCard) SwitchPort() string {
	if len(c.Ports) != 1 || len(c.SwitchPorts) != 1 {
		return ""
	}
	return c.SwitchPorts[0].Place()
}

func (c findingCard) NeedsWork() bool {
	return c.Severity != record.SeverityInfo || c.Acknowledged != nil
}

// findingCards folds findings of equal history, and puts the gravest first, and of those the new.
func findingCards(rec *record.Record, findings []record.Finding) []findingCard {
	if len(findings) == 0 {
		return nil
	}
	ports := report.PortsByID(rec)
	type history struct {
		isNew        bool
		since        string
		acknowledged record.Acknowledgement
	}
	groups := lists.GroupBy(findings, func(f record.Finding) history {
		return history{f.New, cmp.Or(f.Since, &record.RunRef{}).ID, *cmp.Or(f.Acknowledged, &record.Acknowledgement{})}
	})
	folded := lists.FlatMap(groups, report.FoldFindings)
	age := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(folded, func(a, b record.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity.Rank(), b.Severity.Rank()), cmp.Compare(age[a.New], age[b.New]))
	})
	return lists.Map(folded, func(f record.Finding) findingCard {
		return findingCard{
			f, f.Named(), report.LinkCulprit(f), capAt(report.LinksOf(f), mostPlaces), capAt(f.Evidence, mostEvidence),
			capAt(placesOf(f, ports), mostPlaces), capAt(lists.Map(f.Cables, report.CableLine), mostPlaces),
		}
	})
}

func placesOf(finding record.Finding, ports map[string]record.Port) []place {
	if !finding.NamesHosts() {
		return nil
	}
	cabled := (&record.Topology{Attachments: finding.SwitchPorts}).ByPort()
	places := lists.Map(finding.Ports, func(id string) place {
		host, device := record.SplitPort(id)
		return place{[]string{host}, id, device, ports[id].PCIAddress, ports[id].Netdev, cabled[id].Switch, switchPortOf(cabled[id])}
	})
	if len(places) > separatePlaces {
		places = lists.Map(lists.GroupBy(places, func(p place) [4]string { return [4]string{p.Device, p.PCIAddress, p.Netdev, p.Switch} }), joinPlaces)
	}
	if hosts := finding.Named()[len(finding.Ports):]; len(hosts) > 0 {
		places = append(places, place{Hosts: hosts})
	}
	for _, end := range lists.Filter(finding.SwitchPorts, func(a record.Attachment) bool { return a.Port == "" }) {
		places = append(places, place{Switch: end.Switch, SwitchPorts: switchPortOf(end)})
	}
	return places
}

func switchPortOf(attachment record.Attachment) []string {
	if attachment.SwitchPort == "" {
		return nil
	}
	return []string{attachment.SwitchPort}
}

func joinPlaces(alike []place) place {
	joined := alike[0]
	for _, other := range alike[1:] {
		joined.ID, joined.Hosts, joined.SwitchPorts = "", append(joined.Hosts, other.Hosts...), append(joined.SwitchPorts, other.SwitchPorts...)
	}
	return joined
}
