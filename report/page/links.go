package page

import (
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// linkData is a cable between two switches. A test's path has twice its index for the direction that leaves its first end, and one more for the other.
type linkData struct {
	Switches [2]int    `json:"switches"`
	Ports    [2]string `json:"ports"`
	Rate     string    `json:"rate"`
	// Mark is "" in a report that has no result for links, unless a finding names it.
	Mark     mark   `json:"mark"`
	Unproved string `json:"unproved,omitempty"`
	// Absent marks one that only a finding knows of, as it is gone or was only planned.
	Absent   bool      `json:"absent,omitempty"`
	Findings []int     `json:"findings,omitempty"`
	Ways     []wayData `json:"ways,omitempty"`
}

// wayData is one direction of a link.
type wayData struct {
	Mark   mark     `json:"mark"`
	Gbps   *float64 `json:"gbps,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

func (d *fabricData) addLink(ends [2]record.Attachment, rate string) *linkData {
	for i, end := range ends {
		d.wayIndex[end.Place()] = 2*len(d.Links) + i
	}
	d.Links = append(d.Links, linkData{Rate: rate, Ports: [2]string{ends[0].SwitchPort, ends[1].SwitchPort},
		Switches: [2]int{d.switchOf(record.Switch{Name: ends[0].Switch}), d.switchOf(record.Switch{Name: ends[1].Switch})}})
	return &d.Links[len(d.Links)-1]
}

func (d *fabricData) addLinks(rec *record.Record) {
	for _, link := range rec.Topology.Links {
		d.addLink(link.Ends, link.Rate)
	}
	for i, finding := range rec.Findings {
		d.blameLinks(i, finding)
	}
	for _, cable := range rec.Cables() {
		way, known := d.wayIndex[cable[0].Name()]
		if !known {
			continue
		}
		link := &d.Links[way/2]
		acknowledged := link.Mark == markAcknowledged
		link.Unproved = clip(cable.Unproved(), mostLineBytes)
		for _, way := range cable {
			own := markOfResult(way.Result, acknowledged && way.Result == record.ResultWarn)
			link.Mark, link.Ways = graver(link.Mark, own), append(link.Ways, wayData{own, rounded(way.Gbps), clip(way.Reason, mostLineBytes)})
		}
	}
}

// blameLinks marks what a finding names: its links, and their switches or the one whose links they all are.
func (d *fabricData) blameLinks(index int, finding record.Finding) {
	own, switches := markOf(finding), finding.Switches
	links := report.LinksOf(finding)
	if own == markFail && (finding.Undecided || len(links) == 0) {
		own = markSuspect
	}
	for _, link := range links {
		if !report.BlamesSwitch(finding) {
			switches = slices.Concat(switches, []string{link.From.Switch, link.To.Switch})
		}
		ends := []string{link.From.Place(), link.To.Place()}
		if !slices.ContainsFunc(ends, func(end string) bool { _, known := d.wayIndex[end]; return known }) && link.To.Switch != "" {
			d.addLink([2]record.Attachment{link.From, link.To}, "").Absent = true
		}
		for _, way := range d.ways(ends) {
			if named := &d.Links[way/2]; !slices.Contains(named.Findings, index) {
				named.Mark, named.Findings = graver(named.Mark, own), append(named.Findings, index)
			}
		}
	}
	for _, name := range lists.Filter(switches, func(name string) bool { return name != "" && !finding.NamesHosts() }) {
		i := d.switchOf(record.Switch{Name: name})
		d.Switches[i].Mark = graver(d.Switches[i].Mark, own)
	}
}

// ways returns the numbers of the known directions that leave some places.
func (d *fabricData) ways(places []string) (ways []int) {
	for _, place := range places {
		if way, known := d.wayIndex[place]; known {
			ways = append(ways, way)
		}
	}
	return ways
}
