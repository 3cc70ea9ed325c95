package rdma

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// Rail is a set of ports that are tested against each other: as a rule, the
// matching port of each host in one fabric.
type Rail struct {
	Fabric string
	Ports  []*Port
}

func hostOf(port *Port) string { return port.Host }

// findRails splits active ports by fabric, and each fabric by rail. The selected
// ports that are down only keep their places.
func findRails(ports, down []*Port, labels map[*Port]string) []Rail {
	members := map[netip.Prefix]int{}
	for _, port := range ports {
		for _, address := range port.Addresses {
			members[address.Masked()]++
		}
	}
	// Separate subnets often have the same prefix and manager's LID.
	subnet, several := map[string]string{}, map[string]bool{}
	for _, port := range ports {
		if name := fabricName(port, labels[port], members); port.Subnet != "" && labels[port] == "" {
			several[name] = several[name] || subnet[name] != "" && subnet[name] != port.Subnet
			subnet[name] = port.Subnet
		}
	}
	fabricOf := func(port *Port) string {
		name := fabricName(port, labels[port], members)
		if several[name] && port.Subnet != "" {
			return port.LinkLayer + " subnet " + port.Subnet
		}
		return name
	}
	var rails []Rail
	for _, fabric := range lists.GroupBy(ports, fabricOf) {
		for _, rail := range matchRails(fabric, down) {
			rails = append(rails, Rail{Fabric: fabricOf(fabric[0]), Ports: rail})
		}
	}
	return rails
}

// Fabrics splits active ports into those that should be set up alike: by fabric,
// except that the fabrics of one host each, as routed subnets are, count as one.
func Fabrics(candidates []Candidate, active []*Port) [][]*Port {
	labels := map[*Port]string{}
	for _, candidate := range candidates {
		for _, port := range candidate.Ports {
			labels[port] = candidate.label(port)
		}
	}
	var fabrics [][]*Port
	var lone []*Port
	for _, rails := range lists.GroupBy(findRails(active, nil, labels), func(rail Rail) string { return rail.Fabric }) {
		var ports []*Port
		for _, rail := range rails {
			ports = append(ports, rail.Ports...)
		}
		if len(lists.GroupBy(ports, hostOf)) == 1 && labels[ports[0]] == "" {
			lone = append(lone, ports...)
		} else {
			fabrics = append(fabrics, ports)
		}
	}
	return append(fabrics, lists.GroupBy(lone, (*Port).kind)...)
}

// fabricName is equal for ports that can reach each other. members counts the
// ports of each IP subnet.
func fabricName(port *Port, label string, members map[netip.Prefix]int) string {
	kind := "RoCE"
	if port.IWARP {
		kind = "iWARP"
	} else if port.LinkLayer != Ethernet {
		kind = port.LinkLayer
	}
	switch {
	case label != "":
		return fmt.Sprintf("%s fabric %q", kind, label)
	case port.LinkLayer != Ethernet:
		prefix := "unknown"
		if len(port.GIDs) > 0 {
			prefix = port.GIDs[0].Subnet.Addr().String()
		}
		return fmt.Sprintf("%s subnet %s (manager at LID %d)", kind, prefix, port.ManagerLID)
	case len(port.Addresses) == 0:
		return kind + " without IP addresses"
	}
	best := port.Addresses[0].Masked()
	for _, address := range port.Addresses[1:] {
		subnet := address.Masked()
		if members[subnet] > members[best] && (subnet.Addr().Is4() == best.Addr().Is4() || members[best] == 1) {
			best = subnet
		}
	}
	return fmt.Sprintf("%s subnet %s", kind, best)
}

// matchRails numbers each host's ports in PCI order. A port that is down or gone
// must not shift the rest: a host with fewer ports than the fullest is matched
// to it by name, or else by counting its ports that are down.
func matchRails(fabric, down []*Port) [][]*Port {
	hosts := lists.GroupBy(fabric, hostOf)
	fullest := portNames(slices.MaxFunc(hosts, func(a, b []*Port) int { return len(a) - len(b) }))
	rails := make([][]*Port, len(fullest))
	for _, ports := range hosts {
		order := portNames(ports)
		if len(ports) < len(fullest) {
			all := slices.Clone(ports)
			for _, port := range down {
				if port.Host == ports[0].Host && port.LinkLayer == ports[0].LinkLayer {
					all = append(all, port)
				}
			}
			if isSubset(order, fullest) {
				order = fullest
			} else if len(all) == len(fullest) {
				order = portNames(slices.SortedFunc(slices.Values(all), inPCIOrder))
			}
		}
		for _, port := range ports {
			i := slices.Index(order, port.Name())
			rails[i] = append(rails[i], port)
		}
	}
	return rails
}

// joinLoneRails moves a port that is alone on its rail to another rail of its
// fabric, and returns the ports that have no other host to be tested with.
func joinLoneRails(rails []Rail) (joined, alone []Rail) {
	for _, fabric := range lists.GroupBy(rails, func(rail Rail) string { return rail.Fabric }) {
		first, lone := len(joined), Rail{Fabric: fabric[0].Fabric}
		for _, rail := range fabric {
			if len(rail.Ports) > 1 {
				joined = append(joined, rail)
			} else {
				lone.Ports = append(lone.Ports, rail.Ports...)
			}
		}
		switch {
		case len(joined) > first:
			joined[first].Ports = slices.Concat(joined[first].Ports, lone.Ports)
		case len(lists.GroupBy(lone.Ports, hostOf)) > 1:
			joined = append(joined, lone)
		default:
			alone = append(alone, lone)
		}
	}
	return joined, alone
}

func portNames(ports []*Port) []string { return lists.Map(ports, (*Port).Name) }

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// matches reports whether name is the port's device, its "device/port" or "device:port".
func (p *Port) matches(name string) bool {
	return name == p.Device || strings.Replace(name, ":", "/", 1) == p.Name()
}
