package record

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
)

// Cable is both directions of a link between two switches.
type Cable [2]LinkResult

// Cables returns the record's Links in pairs.
func (r *Record) Cables() []Cable {
	cables := make([]Cable, len(r.Links)/2)
	for i := range cables {
		cables[i] = Cable(r.Links[2*i:])
	}
	return cables
}

// Result is the graver of the two directions'.
func (c Cable) Result() Result {
	return Gravest(c[0].Result, c[1].Result)
}

// Unproved says why the cable does not count as proved, or is "" if it does.
func (c Cable) Unproved() string {
	if c.Result() == ResultFail {
		return "found at fault"
	}
	// What casts doubt on one direction matters more than what kept the other from a test.
	if c[1].Result == ResultSuspect && c[0].Result != ResultSuspect {
		c[0], c[1] = c[1], c[0]
	}
	for _, way := range c {
		if !way.Proved {
			return cmp.Or(way.Reason, "no test proved it")
		}
	}
	return ""
}

// countLinks adds the links to the Counts.
func (r *Record) countLinks() {
	cables := r.Cables()
	r.Counts.Links, r.Counts.LinksProved = len(cables), lists.Count(cables, func(c Cable) bool { return c.Unproved() == "" })
	var measured []string
	r.Counts.Samples = 0
	for i := range r.Tests {
		t := &r.Tests[i]
		if t.Metric != Bandwidth || len(t.Members) > 0 {
			continue
		}
		if t.Sample {
			r.Counts.Samples++
		}
		if t.Gbps != nil {
			measured = append(measured, t.Client, t.Server)
		}
	}
	r.Counts.LinksUnknown = r.Topology.hidesLinks(measured)
}

// hidesLinks reports whether links that it does not list may lie between the ports. Only a subnet's discovery finds any.
func (t *Topology) hidesLinks(ports []string) bool {
	t = cmp.Or(t, &Topology{})
	discovered := lists.Set(slices.Concat(t.BackToBack, lists.FlatMap(t.Subnets, func(s Subnet) []string { return s.Ports })))
	attached := t.ByPort()
	switches := lists.Set(lists.Map(lists.Filter(ports, func(port string) bool { return !discovered[port] }), func(port string) string { return attached[port].Switch }))
	return len(switches) > 1 || switches[""]
}
