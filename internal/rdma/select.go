package rdma

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
)

// Candidate is a host, and what the inventory says of its ports.
type Candidate struct {
	*Host
	// Devices selects ports by "device" or "device/port". Empty selects by rule.
	Devices []string
	// Labels names the fabric of a "device" or "device/port"; the key "" is for the rest.
	Labels map[string]string
	// Unused names ports as Devices does, and ExpectedGbps is the least rate of the links, or 0.
	Unused       []string
	ExpectedGbps float64
}

// Selection is what can be tested, and what is known without a test.
type Selection struct {
	Rails []Rail
	// Selected lists every port that the run must account for, on a rail or not.
	Selected []*Port
	Findings []record.Finding
	Untested []record.Untested
	// RailsDown is the part of Untested that is down on every host, and not known to be unused.
	RailsDown []record.Untested
	// Mistakes holds, by host, a name in Devices that no host has.
	Mistakes map[string]error
	// Partners names the hosts that take part only to test the others with.
	Partners map[string]bool

	// alone lists the ports that have no other host in their fabric.
	alone []Rail
}

// Select decides which ports the perftest program tool is to measure, and sets the Use of all. With "" it asks for no program.
func Select(candidates []Candidate, tool string) Selection {
	s := Selection{Mistakes: map[string]error{}}
	peers := surveyPeers(candidates)
	assignRoles(candidates, peers)
	labels, equipped := map[*Port]string{}, map[string]bool{}
	var active, down, idle []*Port
	for _, candidate := range candidates {
		equipped[candidate.Name] = tool == "" || slices.Contains(candidate.Tools, tool)
		for _, port := range s.choose(candidate, peers) {
			s.Selected = append(s.Selected, port)
			labels[port] = candidate.label(port)
			switch {
			case port.State == "" || port.LinkLayer == "":
				s.skip(port, strings.Join(port.Problems, ", and "))
			case port.State == "DOWN" && peers.upElsewhere(port) == 0 && !candidate.insistsOn(port):
				s.skip(port, whyRailIsDown(port))
				idle, s.RailsDown = append(idle, port), append(s.RailsDown, s.Untested[len(s.Untested)-1])
			case !port.Active():
				down = append(down, port)
			case port.LinkLayer != InfiniBand && port.LinkLayer != Ethernet:
				s.skip(port, fmt.Sprintf("its link layer, %s, is not supported", port.LinkLayer))
			default:
				active = append(active, port)
			}
		}
	}
	rails := findRails(active, slices.Concat(down, idle), labels)
	s.Findings = slices.Concat(s.Findings, stateFindings(down, peers), missingPorts(candidates), splitFindings(active, peers), linkFindings(candidates, rails), slotFindings(active))
	for i := range rails {
		rails[i].Ports = slices.DeleteFunc(rails[i].Ports, func(port *Port) bool {
			if !equipped[port.Host] {
				s.skip(port, tool+" is not on the host's PATH: install the perftest package")
			}
			return !equipped[port.Host]
		})
	}
	s.Rails, s.alone = joinLoneRails(rails)
	for _, rail := range s.alone {
		for _, port := range rail.Ports {
			if port.LinkLayer == Ethernet && len(port.Addresses) == 0 && labels[port] == "" {
				s.skip(port, "it has no IP address, so no other host is known to share its fabric: give its netdev one")
				continue
			}
			s.skip(port, fmt.Sprintf("no other host can be tested in its %s; if it can reach the others all the same, give them all one rdma_fabric", rail.Fabric))
		}
	}
	return s
}

func (s *Selection) skip(port *Port, reason string) {
	s.Untested = append(s.Untested, record.Untested{Host: port.Host, Port: port.ID(), Reason: reason})
}

func (s *Selection) skipHost(host, reason string) {
	s.Untested = append(s.Untested, record.Untested{Host: host, Reason: reason})
}

// choose returns the ports of one host that are up, or ought to be.
func (s *Selection) choose(c Candidate, peers peers) []*Port {
	if len(c.Devices) > 0 {
		return s.chooseNamed(c, peers)
	}
	for _, device := range c.Portless {
		s.skipHost(c.Name, "the ports of "+device+" cannot be read")
	}
	chosen := lists.Filter(c.Ports, func(port *Port) bool { return port.LeftOut == "" })
	switch {
	case len(c.Ports)+len(c.Portless) == 0:
		s.skipHost(c.Name, "it has no RDMA device: load the driver, or leave the host out with -l")
	case len(chosen) == 0 && len(c.Ports) > 0:
		s.skipHost(c.Name, c.WhyNoPort())
	}
	return chosen
}

// WhyNoPort says why none of a host's ports is selected.
func (h *Host) WhyNoPort() string {
	return "it has no fabric port: " + strings.Join(lists.Map(lists.GroupBy(h.Ports, func(port *Port) string { return port.LeftOut }), func(alike []*Port) string {
		return strings.Join(portNames(alike), ", ") + " (" + alike[0].LeftOut + ")"
	}), "; ")
}

// insistsOn reports whether Devices says that a port must be up. Naming a card does not ask for its second port.
func (c Candidate) insistsOn(port *Port) bool {
	return slices.ContainsFunc(c.Devices, func(name string) bool {
		return port.matches(name) && !slices.ContainsFunc(c.Ports, func(other *Port) bool { return other.matches(name) && other.Active() })
	})
}

// ownPorts leaves out the ports that lead to no other host, and virtual functions unless they are all that the host has, as in a guest.
func (h *Host) ownPorts() []*Port {
	ports := lists.Filter(h.Ports, func(port *Port) bool { return !port.Internal && !h.managementDevice(port) })
	if physical := lists.Filter(ports, func(port *Port) bool { return !port.Virtual }); len(physical) > 0 {
		return physical
	}
	return ports
}

func (s *Selection) chooseNamed(c Candidate, peers peers) []*Port {
	wanted := map[*Port]bool{}
	for _, name := range c.Devices {
		named := slices.DeleteFunc(slices.Clone(c.Ports), func(port *Port) bool { return !port.matches(name) })
		for _, port := range named {
			wanted[port] = port.LeftOut == "" || port.State != "DOWN" || c.insistsOn(port)
		}
		if len(named) > 0 {
			continue
		}
		has := "it has none"
		if len(c.Ports) > 0 {
			has = "it has " + strings.Join(portNames(c.Ports), ", ")
		}
		if peers.names[strings.Replace(name, ":", "/", 1)] {
			s.Findings = append(s.Findings, record.Accuse(record.SeverityFail, finding.DeviceMissing, []string{c.Name},
				"the host lacks the device "+name+", which other hosts have", "devices asks for "+name+"; "+has))
			continue
		}
		var devices []string
		for _, port := range c.Ports {
			devices = append(devices, port.Device)
		}
		if hint := source.Suggest(name, devices); hint != "" {
			has += "; " + hint
		}
		s.Mistakes[c.Name] = fmt.Errorf("devices: %s has no RDMA device %q: %s", c.Name, name, has)
		s.skipHost(c.Name, s.Mistakes[c.Name].Error())
		return nil
	}
	for _, port := range c.Ports {
		if wanted[port] {
			port.Role, port.LeftOut, port.Unused = record.RoleFabric, "", false
		} else {
			port.LeftOut = cmp.Or(port.LeftOut, "not in devices")
		}
	}
	return lists.Filter(c.Ports, func(port *Port) bool { return wanted[port] })
}

func (c Candidate) label(port *Port) string {
	return cmp.Or(c.Labels[port.Name()], c.Labels[port.Device], c.Labels[""])
}
