package recheck

import (
	"maps"
	"slices"

	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
)

// view is a record, indexed by port.
type view struct {
	*record.Record
	hosts    map[string]record.Host
	ports    map[string]record.Port
	tests    map[string][]record.Test
	named    map[place][]record.Finding
	figures  map[string]history.Figures
	attached map[string]record.Attachment
}

func newView(rec *record.Record) *view {
	v := &view{
		Record: rec, figures: history.PortFigures(rec), hosts: map[string]record.Host{}, ports: map[string]record.Port{},
		tests: map[string][]record.Test{}, named: map[place][]record.Finding{}, attached: rec.Topology.ByPort(),
	}
	for _, host := range rec.Hosts {
		v.hosts[host.Name] = host
		for _, port := range host.Ports {
			v.ports[port.ID] = port
		}
	}
	for _, test := range rec.Tests {
		for _, port := range []string{test.Client, test.Server} {
			v.tests[port] = append(v.tests[port], test)
		}
	}
	for _, finding := range rec.Findings {
		for _, at := range culprits(finding) {
			v.named[at] = append(v.named[at], finding)
		}
	}
	return v
}

// condition sums up a port.
func (v *view) condition(at place) record.Condition {
	var c record.Condition
	for _, finding := range slices.Concat(v.named[at], v.named[place{host: at.host}]) {
		note(&c, finding)
	}
	if at.port == "" {
		return c
	}
	c.GUID, c.PCIAddress, c.SwitchPort = v.ports[at.port].GUID, v.ports[at.port].PCIAddress, v.attached[at.port].Place()
	figures := v.figures[at.port]
	c.SendGbps, c.ReceiveGbps, c.LatencyUs = figures.Send, figures.Receive, figures.LatencyUs
	for _, test := range v.tests[at.port] {
		if test.MinGbps != nil && (c.MinGbps == nil || *test.MinGbps > *c.MinGbps) {
			c.MinGbps = test.MinGbps
		}
	}
	return c
}

// floorPassed returns the highest floor that a port passed in each role that it was held to one in.
func (v *view) floorPassed(port string) float64 {
	floors := map[bool]float64{}
	for _, test := range v.tests[port] {
		if test.MinGbps == nil || test.Status != record.TestPass {
			continue
		}
		client := test.Client == port
		floors[client] = max(floors[client], *test.MinGbps)
		// A soft port's floors follow its baselines, which differ by role.
		if test.Bidirectional || v.ports[port].Soft {
			floors[!client] = max(floors[!client], *test.MinGbps)
		}
	}
	if len(floors) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(floors)))
}

func note(c *record.Condition, finding record.Finding) {
	if severity(finding) != record.SeverityInfo && !slices.Contains(c.Codes, finding.Code) {
		c.Codes = append(slices.Clip(c.Codes), finding.Code)
	}
	c.Failing = c.Failing || fails(finding)
}

// series is equal for tests of the same kind.
type series struct {
	tool, variant string
	size          int
	bidirectional bool
}

func seriesOf(test record.Test) series {
	return series{test.Tool, test.Variant, test.SizeBytes, test.Bidirectional}
}

// unexplained sorts the failed tests that no culprit answers for. A suspect never
// passed such a test in its role; a path joins two ports that did with others.
func (v *view) unexplained() (suspects []string, paths [][2]string) {
	type meeting struct {
		series
		client, server, pattern string
	}
	passed := map[meeting]bool{}
	meetings := func(t record.Test) (pair, client, server meeting) {
		s := seriesOf(t)
		return meeting{s, t.Client, t.Server, t.Pattern}, meeting{s, t.Client, "", t.Pattern}, meeting{s, "", t.Server, t.Pattern}
	}
	for _, test := range v.Tests {
		if pair, client, server := meetings(test); test.Status == record.TestPass {
			passed[pair], passed[client], passed[server] = true, true, true
		}
	}
	blamed := func(port string) bool {
		return slices.ContainsFunc(slices.Concat(v.named[placeOf(port)], v.named[place{host: placeOf(port).host}]), fails)
	}
	suspected := map[string]bool{}
	for _, test := range v.Tests {
		pair, client, server := meetings(test)
		if passed[pair] || blamed(test.Client) || blamed(test.Server) {
			continue
		}
		for i, cleared := range []bool{passed[client], passed[server]} {
			if port := []string{test.Client, test.Server}[i]; !cleared && !suspected[port] {
				suspects, suspected[port] = append(suspects, port), true
			}
		}
		if path := [2]string{test.Client, test.Server}; passed[client] && passed[server] && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return suspects, paths
}

// unsolved returns the failed paths, unless a link between switches answers for them.
func (v *view) unsolved() [][2]string {
	if !slices.ContainsFunc(v.Findings, func(f record.Finding) bool {
		return len(culprits(f)) == 0 && fails(f) && ofTests(f) && f.Code != "switch_link"
	}) {
		return nil
	}
	_, paths := v.unexplained()
	return paths
}
