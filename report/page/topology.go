package page

import (
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

type switchData struct {
	record.Switch
	// Mark comes from the findings about its links to other switches.
	Mark  mark             `json:"mark"`
	Ports record.List[int] `json:"ports"`
}

type linkData struct {
	Switches [2]int    `json:"switches"`
	Ports    [2]string `json:"ports"`
	Rate     string    `json:"rate"`
	Mark     mark      `json:"mark"`
}

func (d *fabricData) addTopology(rec *record.Record) {
	if rec.Topology == nil {
		return
	}
	index := map[string]int{}
	indexOf := func(s record.Switch) int {
		if _, known := index[s.Name]; !known {
			index[s.Name] = len(d.Switches)
			d.Switches = append(d.Switches, switchData{Switch: s})
		}
		return index[s.Name]
	}
	for _, s := range rec.Topology.Switches {
		indexOf(s)
	}
	// A finding may know where a port was before it went down.
	former := lists.FlatMap(rec.Findings, func(f record.Finding) []record.Attachment { return f.SwitchPorts })
	for _, attachment := range slices.Concat(rec.Topology.Attachments, former) {
		if port, known := d.portIndex[attachment.Port]; known && d.Ports[port].Switch == "" {
			i := indexOf(record.Switch{Name: attachment.Switch})
			d.Switches[i].Ports = append(d.Switches[i].Ports, port)
			d.Ports[port].Switch, d.Ports[port].SwitchPort = attachment.Switch, attachment.SwitchPort
		}
	}
	blamed := map[record.Attachment]mark{}
	for _, finding := range rec.Findings {
		for _, end := range lists.Filter(finding.SwitchPorts, func(a record.Attachment) bool { return a.Port == "" }) {
			i := indexOf(record.Switch{Name: end.Switch})
			blamed[end], d.Switches[i].Mark = graver(blamed[end], markOf(finding)), graver(d.Switches[i].Mark, markOf(finding))
		}
	}
	for _, link := range rec.Topology.Links {
		a, b := link.Ends[0], link.Ends[1]
		d.Links = append(d.Links, linkData{[2]int{indexOf(record.Switch{Name: a.Switch}), indexOf(record.Switch{Name: b.Switch})},
			[2]string{a.SwitchPort, b.SwitchPort}, link.Rate, graver(blamed[a], blamed[b])})
	}
}
