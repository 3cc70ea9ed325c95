package rdma

import (
	"slices"

	"rdmarun/internal/record"
)

// FewestPartners is how many it takes to prove a port at fault.
const FewestPartners = 3

// SelectWithPartners is Select for members that must be tested against other
// hosts. It takes the first partners that the members' ports have a use for, and
// reports how many more it would take.
func SelectWithPartners(members, partners []Candidate, tool string) (s Selection, wanted int) {
	outside := map[string]bool{}
	for _, partner := range partners {
		outside[partner.Name] = true
	}
	s = Select(slices.Concat(members, partners), tool)
	outside, wanted = s.recruit(outside)
	taken := slices.DeleteFunc(slices.Clone(partners), func(c Candidate) bool { return !outside[c.Name] })
	s = Select(slices.Concat(members, taken), tool)
	s.Partners = outside

	isPartner := func(port *Port) bool { return outside[port.Host] }
	s.Selected = slices.DeleteFunc(s.Selected, isPartner)
	s.Untested = slices.DeleteFunc(s.Untested, func(u record.Untested) bool { return outside[u.Host] })
	s.Rails = slices.DeleteFunc(s.Rails, func(rail Rail) bool {
		own := slices.DeleteFunc(slices.Clone(rail.Ports), isPartner)
		if len(own) < len(rail.Ports) {
			return len(own) == 0
		}
		for _, port := range own {
			s.Untested = append(s.Untested, record.Untested{Host: port.Host, Port: port.ID(), Reason: "no partner has a port in its " + rail.Fabric, NoPartner: true})
		}
		return true
	})
	return s, wanted
}

// recruit picks, for each rail, a healthy partner for each member, so that all are
// tested at once, and at least enough to blame one.
func (s *Selection) recruit(offered map[string]bool) (taken map[string]bool, wanted int) {
	taken = map[string]bool{}
	faulty := FaultyPorts(s.Findings)
	for _, rail := range s.Rails {
		members, sound := 0, []string{}
		for _, port := range rail.Ports {
			switch {
			case !offered[port.Host]:
				members++
			case !faulty[port.ID()] && !slices.Contains(sound, port.Host):
				sound = append(sound, port.Host)
			}
		}
		if members == 0 {
			continue
		}
		need := max(members, FewestPartners)
		for _, host := range sound[:min(need, len(sound))] {
			taken[host] = true
		}
		wanted = max(wanted, need-len(sound))
	}
	if slices.ContainsFunc(s.alone, func(rail Rail) bool { return len(rail.Ports) > 0 && !offered[rail.Ports[0].Host] }) {
		wanted = max(wanted, FewestPartners)
	}
	return taken, wanted
}
