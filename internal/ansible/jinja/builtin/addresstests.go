package builtin

import (
	"net/netip"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

var wellFormedMAC = regexp.MustCompile(`^(?i)(([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}|[0-9a-f]{12})$`)

// exactNetwork reads a network that has no host bits set, as the tests require.
func exactNetwork(v any) (network, bool) {
	n, ok := parseNetwork(v, 0)
	return n, ok && n.Addr() == n.first()
}

func isInside(inner, outer any) bool {
	a, innerOK := exactNetwork(inner)
	b, outerOK := exactNetwork(outer)
	return innerOK && outerOK && b.holds(a)
}

func addressTests() functions {
	networkTest := func(test func(netip.Addr) bool) *Function {
		return unary(func(v any) bool {
			n, ok := exactNetwork(v)
			return ok && test(n.Addr())
		})
	}
	addressTest := func(test func(netip.Addr) bool) *Function {
		return unary(func(v any) bool {
			n, ok := parseNetwork(v, 0)
			return ok && n.bare && test(n.Addr())
		})
	}
	holders := func(c *Call) int {
		return keep(asList(c.Arg("networks")), func(outer any) bool { return isInside(c.Input, outer) }).Len()
	}
	maskTest := func(mask func(network) string) *Function {
		return ofText(func(text string) bool {
			n, ok := parseNetwork("0.0.0.0/"+text, 0)
			return ok && strings.Contains(text, ".") && mask(n) == text
		})
	}
	return functions{
		"ip":               networkTest(netip.Addr.IsValid),
		"ipv4":             networkTest(netip.Addr.Is4),
		"ipv6":             networkTest(netip.Addr.Is6),
		"ip_address":       addressTest(netip.Addr.IsValid),
		"ipv4_address":     addressTest(netip.Addr.Is4),
		"ipv6_address":     addressTest(netip.Addr.Is6),
		"loopback":         addressTest(netip.Addr.IsLoopback),
		"multicast":        addressTest(netip.Addr.IsMulticast),
		"unspecified":      addressTest(netip.Addr.IsUnspecified),
		"ipv6_ipv4_mapped": addressTest(netip.Addr.Is4In6),
		"ipv6_sixtofour":   addressTest(func(a netip.Addr) bool { return within(a, "2002::/16") }),
		"ipv6_teredo":      addressTest(func(a netip.Addr) bool { return within(a, "2001::/32") }),
		"public":           addressTest(func(a netip.Addr) bool { return isGlobal(a.Unmap()) }),
		"private":          addressTest(func(a netip.Addr) bool { return !isGlobal(a.Unmap()) && !within(a.Unmap(), sharedRange) }),
		"reserved": addressTest(func(a netip.Addr) bool {
			return within(a.Unmap(), "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9")
		}),
		"ipv4_netmask":   maskTest(network.netmask),
		"ipv4_hostmask":  maskTest(network.hostmask),
		"mac":            unary(func(v any) bool { return wellFormedMAC.MatchString(python.Text(v)) }),
		"in_network":     Define("network", func(c *Call) any { return isInside(c.Input, c.Arg("network")) }),
		"subnet_of":      Define("network_b", func(c *Call) any { return isInside(c.Input, c.Arg("network_b")) }),
		"supernet_of":    Define("network_b", func(c *Call) any { return isInside(c.Arg("network_b"), c.Input) }),
		"in_any_network": Define("networks", func(c *Call) any { return holders(c) > 0 }),
		"in_one_network": Define("networks", func(c *Call) any { return holders(c) == 1 }),
	}
}
