package record

import (
	"maps"
	"path"
	"slices"
)

// Steps is what a run's earlier tasks saw of the ports that its latest reading does not show so.
type Steps struct {
	// Earlier has all the ports that a host has had in this run, if one of them is gone or no longer active.
	// One that was ever active is so here.
	Earlier map[string][]Port
	// Disabled marks the ports that a task took down on purpose.
	Disabled map[string]bool
}

// Clone returns steps that can learn more without changing these.
func (s Steps) Clone() Steps { return Steps{maps.Clone(s.Earlier), maps.Clone(s.Disabled)} }

func (s *Steps) disable(ports []string) {
	for _, port := range ports {
		if s.Disabled == nil {
			s.Disabled = map[string]bool{}
		}
		s.Disabled[port] = true
	}
}

// reread notes that a host has been read again.
func (s *Steps) reread(host Host, now []Port) {
	const active = "ACTIVE"
	before, lost := s.Earlier[host.Name], false
	if before == nil {
		before = host.Ports
	}
	all, found := slices.Clone(now), Predecessors(before, now)
	for i, was := range found {
		switch {
		case now[i].State == active:
			delete(s.Disabled, now[i].ID)
		// A link of a new type may wait for its switch.
		case was >= 0 && before[was].State == active && before[was].LinkLayer == now[i].LinkLayer:
			all[i].State, all[i].Unused, lost = active, now[i].Unused || before[was].Unused, true
		}
	}
	for was, port := range before {
		if !slices.Contains(found, was) {
			all, lost = append(all, port), true
		}
	}
	if delete(s.Earlier, host.Name); lost {
		if s.Earlier == nil {
			s.Earlier = map[string][]Port{}
		}
		s.Earlier[host.Name] = all
	}
}

// Predecessors returns, for each of a host's ports, the index that it had before,
// or -1. A card keeps its GUID and mostly its slot, where its name may change
// with the driver or with the loss of another card.
func Predecessors(before, after []Port) []int {
	found := slices.Repeat([]int{-1}, len(after))
	taken := make([]bool, len(before))
	same := func(a, b string) bool { return a == b && a != "" }
	for _, alike := range []func(a, b *Port) bool{
		func(a, b *Port) bool { return same(a.GUID, b.GUID) && same(a.PCIAddress, b.PCIAddress) },
		func(a, b *Port) bool { return same(a.GUID, b.GUID) },
		func(a, b *Port) bool { return same(a.PCIAddress, b.PCIAddress) },
		func(a, b *Port) bool { return same(a.ID, b.ID) },
	} {
		for i := range after {
			for j := 0; j < len(before) && found[i] < 0; j++ {
				if !taken[j] && alike(&after[i], &before[j]) && path.Base(after[i].ID) == path.Base(before[j].ID) {
					found[i], taken[j] = j, true
				}
			}
		}
	}
	return found
}
