package record

import (
	"cmp"
	"slices"
)

// Checked is what a run looked at, indexed for asking whether it repeated what a finding rests on.
type Checked struct {
	attached map[string]Attachment
	// readEnds has the places of the switch ports whose modules were read.
	readEnds map[string]bool
	// matched tells for each end of a planned cable whether all that the plan has there matched.
	matched map[string]bool
	// collectives has each host's that passed, and uncollected the hosts that were left out of some.
	collectives map[string][]*Test
	uncollected map[string]bool
}

// Checked indexes what the record holds so far.
func (r *Record) Checked() *Checked {
	t := cmp.Or(r.Topology, &Topology{})
	c := &Checked{attached: t.ByPort(), readEnds: map[string]bool{}, matched: map[string]bool{}, collectives: map[string][]*Test{}, uncollected: map[string]bool{}}
	for _, end := range t.SwitchEnds {
		c.readEnds[end.At.Place()] = true
	}
	for _, cable := range t.Plan {
		for _, end := range cable.Ends {
			others, planned := c.matched[end.Name]
			c.matched[end.Name] = (others || !planned) && cable.Result == CableMatches
		}
	}
	for _, u := range r.Untested {
		c.uncollected[u.Host] = c.uncollected[u.Host] || u.Collective
	}
	for i := range r.Tests {
		test := &r.Tests[i]
		for _, member := range test.Members {
			if test.Metric == BusBandwidth && test.Passed() && test.Value != nil && member.Measure == MeasureBus {
				c.collectives[member.Port] = append(c.collectives[member.Port], test)
			}
		}
	}
	return c
}

// Reread reports whether the run took those readings of a port, wherever it is cabled now, or else of a link between switches.
func (c *Checked) Reread(earlier Readings, port Port) bool {
	switch now := port.Health.Readings(); {
	case earlier.BER && !now.BER || earlier.Module && !now.Module:
		return false
	case earlier.At == "":
		return true
	case port.ID != "":
		return c.readEnds[c.attached[port.ID].Place()]
	}
	return c.readEnds[earlier.At]
}

// Confirms reports whether the run's plan has cables in these ports or places, and they all matched.
func (c *Checked) Confirms(names ...string) (confirmed bool) {
	for _, name := range names {
		matched, planned := c.matched[name]
		if planned && !matched {
			return false
		}
		confirmed = confirmed || matched
	}
	return confirmed
}

// RepeatedCollective reports whether a host passed the collectives that a finding rests on, if any. The first must be near its
// earlier threshold, and in a group of more than half the size, since pairs prove nothing of a fabric.
func (c *Checked) RepeatedCollective(earlier Readings, host string) bool {
	const nearThreshold = 0.9
	lacking := func(kind string) bool {
		return !slices.ContainsFunc(c.collectives[host], func(t *Test) bool {
			return (kind == AnyCollective || kind == t.CollectiveKind()) &&
				(kind != earlier.Collective || *t.Value >= nearThreshold*earlier.CollectiveGbps && 2*len(t.Members) > earlier.CollectiveHosts)
		})
	}
	return earlier.Collective == "" || !c.uncollected[host] && !slices.ContainsFunc(earlier.Collectives(), lacking)
}
