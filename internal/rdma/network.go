package rdma

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/answer"
)

// network is a host's IP configuration, by netdev.
type network struct {
	// direct are the routes without a gateway, and routed the others.
	addresses, direct, routed map[string][]netip.Prefix
	// wayOut is the netdev of the default route.
	wayOut string
}

// parseNetwork reads the lines of /proc/net/route, of `ip -o addr` and of `ip -o route`, which has IPv6 and the other tables too.
func parseNetwork(d answer.Answer) *network {
	n := &network{addresses: map[string][]netip.Prefix{}, direct: map[string][]netip.Prefix{}, routed: map[string][]netip.Prefix{}}
	for _, line := range d["address"] {
		if fields := strings.Fields(line); len(fields) >= 4 {
			if prefix, err := netip.ParsePrefix(fields[3]); err == nil {
				n.addresses[fields[1]] = append(n.addresses[fields[1]], prefix)
			}
		}
	}
	for _, line := range d["route"] {
		n.readKernelRoute(strings.Fields(line))
	}
	for _, line := range d["gateway"] {
		n.readRoute(strings.Fields(line))
	}
	return n
}

func (n *network) readKernelRoute(fields []string) {
	if len(fields) < 8 {
		return
	}
	destination, err := strconv.ParseUint(fields[1], 16, 32)
	mask, _ := strconv.ParseUint(fields[7], 16, 32)
	var octets [4]byte
	binary.LittleEndian.PutUint32(octets[:], uint32(destination))
	switch netdev, route := fields[0], netip.PrefixFrom(netip.AddrFrom4(octets), bits.OnesCount64(mask)); {
	case err != nil:
	case fields[2] != "00000000":
		// The kernel lists the route with the lowest metric first.
		if n.routed[netdev] = append(n.routed[netdev], route); mask == 0 {
			n.wayOut = cmp.Or(n.wayOut, netdev)
		}
	case mask != 0:
		n.direct[netdev] = append(n.direct[netdev], route)
	}
}

// readRoute reads "DESTINATION via GATEWAY dev NETDEV", where several next hops may follow each other.
func (n *network) readRoute(fields []string) {
	for i := 2; i+1 < len(fields); i++ {
		destination := fields[0]
		switch {
		case fields[i] != "dev":
			continue
		case destination == "default" && strings.Contains(fields[i-1], ":") && fields[i-2] != "inet6":
			destination = "::/0"
		case destination == "default":
			destination = "0.0.0.0/0"
		}
		if route, err := netip.ParsePrefix(destination); err == nil {
			n.routed[fields[i+1]] = append(n.routed[fields[i+1]], route)
		} else if host, err := netip.ParseAddr(destination); err == nil {
			n.routed[fields[i+1]] = append(n.routed[fields[i+1]], netip.PrefixFrom(host, host.BitLen()))
		}
	}
}

// configure gives a port the addresses and routes of its netdev, and of the bonds and VLANs that its GIDs name.
func (n *network) configure(port *Port) {
	port.Addresses = n.addressesOf(port)
	for _, netdev := range lists.Distinct(append(lists.Map(port.GIDs, func(gid GID) string { return gid.Netdev }), port.Netdev)) {
		port.Routes = append(port.Routes, n.routed[netdev]...)
		port.DefaultRoute = port.DefaultRoute || netdev != "" && netdev == n.wayOut
	}
}

// subnet takes the usual length where the host does not tell.
func (n *network) subnet(address netip.Addr, netdev string) netip.Prefix {
	for _, prefix := range n.addresses[netdev] {
		if prefix.Addr() == address && !prefix.IsSingleIP() {
			return prefix.Masked()
		}
	}
	for _, route := range n.direct[netdev] {
		if route.Contains(address) && !route.IsSingleIP() {
			return route.Masked()
		}
	}
	if address.Is4() {
		return netip.PrefixFrom(address, 24).Masked()
	}
	return netip.PrefixFrom(address, 64).Masked()
}

// addressesOf returns a port's routable addresses, IPv4 first.
func (n *network) addressesOf(port *Port) []netip.Prefix {
	var all, ipv4, ipv6 []netip.Prefix
	if port.LinkLayer == Ethernet && !port.IWARP {
		for _, gid := range port.GIDs {
			all = append(all, netip.PrefixFrom(gid.Address, gid.Subnet.Bits()))
		}
	}
	if len(all) == 0 {
		all = n.addresses[port.Netdev]
	}
	for _, prefix := range all {
		switch {
		case prefix.Addr().IsLinkLocalUnicast() || slices.Contains(ipv4, prefix) || slices.Contains(ipv6, prefix):
		case prefix.Addr().Is4():
			ipv4 = append(ipv4, prefix)
		default:
			ipv6 = append(ipv6, prefix)
		}
	}
	return append(ipv4, ipv6...)
}

// InterfaceWith returns the netdev that has an address, or "". It takes what Inspect's host said.
func InterfaceWith(d answer.Answer, address netip.Addr) string {
	for netdev, prefixes := range parseNetwork(d).addresses {
		if !address.IsLoopback() && slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Addr() == address }) {
			return netdev
		}
	}
	return ""
}
