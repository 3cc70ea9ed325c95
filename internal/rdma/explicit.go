package rdma

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Named reports whether name is the port's host, or its host and a name that it matches.
func (p *Port) Named(name string) bool {
	host, rest, more := strings.Cut(name, "/")
	return host == p.Host && (!more || p.matches(rest))
}

// Loop readies the selection for tests of each port with itself, which need no other host.
func (s *Selection) Loop() {
	for _, rail := range s.alone {
		s.Rails = append(s.Rails, rail)
		s.Untested = slices.DeleteFunc(s.Untested, func(u record.Untested) bool {
			return slices.ContainsFunc(rail.Ports, func(port *Port) bool { return port.ID() == u.Port })
		})
	}
}

// KeepPairs narrows the selection to pairs of a client and a server, which it
// returns. Where a name fits several ports, each is paired within its rail.
func (s *Selection) KeepPairs(names [][2]string) (pairs [][2]*Port, err error) {
	railOf := map[*Port]*Rail{}
	for i := range s.Rails {
		for _, port := range s.Rails[i].Ports {
			railOf[port] = &s.Rails[i]
		}
	}
	named, paired := map[string]bool{}, map[*Port]bool{}
	for _, pair := range names {
		var ends [2][]*Port
		for i, name := range pair {
			host, _, _ := strings.Cut(name, "/")
			ends[i], named[host] = lists.Filter(s.Selected, func(port *Port) bool { return port.Named(name) }), true
			lost := func(u record.Untested) bool { return u.Host == host && u.Port == "" }
			if len(ends[i]) == 0 && !slices.ContainsFunc(s.Untested, lost) {
				return nil, fmt.Errorf("pairs: %q is no selected port or host of the play", name)
			}
			for _, port := range ends[i] {
				named[port.ID()] = true
			}
		}
		matched, err := matchEnds(ends[0], ends[1], railOf)
		if err != nil {
			return nil, fmt.Errorf("pairs: %w", err)
		}
		for _, match := range matched {
			pairs, paired[match[0]], paired[match[1]] = append(pairs, match), true, true
		}
	}
	s.narrow(named)
	for i := range s.Rails {
		for _, port := range s.Rails[i].Ports {
			if named[port.ID()] && !paired[port] {
				s.skip(port, "the other end of its pair cannot be tested")
			}
		}
		s.Rails[i].Ports = lists.Filter(s.Rails[i].Ports, func(port *Port) bool { return paired[port] })
	}
	return pairs, nil
}

// matchEnds passes over the ports that are on no rail, and so cannot be tested.
func matchEnds(clients, servers []*Port, railOf map[*Port]*Rail) (pairs [][2]*Port, err error) {
	several := len(clients)+len(servers) > 2
	for _, client := range clients {
		for _, server := range servers {
			switch a, b := railOf[client], railOf[server]; {
			case a == nil || b == nil || several && a != b:
			case client.Host == server.Host:
				return nil, fmt.Errorf("%s and %s are on one host: use the pattern loopback", client.ID(), server.ID())
			case a.Fabric != b.Fabric:
				return nil, fmt.Errorf("%s is in the %s, and %s in the %s", client.ID(), a.Fabric, server.ID(), b.Fabric)
			default:
				pairs = append(pairs, [2]*Port{client, server})
			}
		}
	}
	return pairs, nil
}

// narrow forgets what concerns none of the named hosts and ports.
func (s *Selection) narrow(named map[string]bool) {
	isNamed := func(name string) bool { return named[name] }
	s.Selected = lists.Filter(s.Selected, func(port *Port) bool { return named[port.ID()] })
	s.Untested = lists.Filter(s.Untested, func(u record.Untested) bool { return named[u.Port] || u.Port == "" && named[u.Host] })
	s.Findings = lists.Filter(s.Findings, func(f record.Finding) bool {
		return slices.ContainsFunc(f.Ports, isNamed) || len(f.Ports) == 0 && slices.ContainsFunc(f.Hosts, isNamed)
	})
}
