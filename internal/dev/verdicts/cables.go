package main

import (
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/sim/hardware"
)

// cables is what was planted between the switches.
type cables struct {
	// far has the other end of each faulty cable, by the place of either.
	far map[string]string
	// slow has the places from which traffic suffers, and switches those that have a faulty cable.
	slow, switches map[string]bool
}

func plantedCables(machines []*hardware.Machine) cables {
	c := cables{map[string]string{}, map[string]bool{}, map[string]bool{}}
	place := func(end string) string {
		name, port, _ := strings.Cut(end, "/")
		c.switches[name] = true
		return record.Attachment{Switch: name, SwitchPort: port}.Place()
	}
	for _, port := range lists.FlatMap(machines, func(m *hardware.Machine) []*hardware.Port { return m.Ports }) {
		for uplink, cable := range port.Trunk.Faulty {
			atLeaf, atSpine := port.UplinkEnds(uplink)
			up, down := place(atLeaf), place(atSpine)
			c.far[up], c.far[down] = down, up
			c.slow[up], c.slow[down] = cable.Gone || cable.UpLoss > 0, cable.Gone || cable.DownLoss > 0
		}
	}
	return c
}

// wronged returns the healthy links, directions or switches that a finding blames.
func (c cables) wronged(f record.Finding) []string {
	places := lists.Map(f.SwitchPorts, record.Attachment.Place)
	faulty := func(place string) bool { return c.far[place] != "" }
	switch {
	case len(f.Named()) > 0, f.Undecided && slices.ContainsFunc(places, faulty):
		return nil
	case len(places) > 0:
		return lists.Distinct(slices.Concat(
			lists.Filter(places, func(place string) bool { return !faulty(place) }),
			lists.Filter(f.Directions, func(place string) bool { return !c.slow[place] })))
	case slices.ContainsFunc(f.Switches, func(name string) bool { return c.switches[name] }):
		return nil
	}
	return f.Switches
}

// unnamed returns an end of each faulty cable that the findings give neither by both ends nor by its switch.
func (c cables) unnamed(findings []record.Finding) []string {
	named := map[string]bool{}
	for _, f := range findings {
		for _, end := range f.SwitchPorts {
			named[end.Place()] = true
		}
		if len(f.Switches) == 1 {
			named[f.Switches[0]] = true
		}
	}
	bySwitch := func(place string) bool { return named[strings.Fields(place)[0]] }
	return lists.Filter(slices.Sorted(maps.Keys(c.far)), func(place string) bool {
		far := c.far[place]
		return place < far && (!named[place] || !named[far]) && !bySwitch(place) && !bySwitch(far)
	})
}
