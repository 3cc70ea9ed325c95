package builtin

import (
	"fmt"
	"maps"
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

// A query answers None or false for an address that it does not apply to. Ansible
// has no rule for which, so each follows the recorded cases.
type addressQuery func(network) any

func when(holds bool, answer any) any {
	if holds {
		return answer
	}
	return nil
}

func orFalse(holds bool, answer any) any {
	if holds {
		return answer
	}
	return false
}

func addressQueries() map[string]addressQuery {
	isHost := func(n network) bool { return n.hostBits() <= 1 || !n.isWhole() }
	hasNetwork := func(n network) bool { return n.hostBits() > 0 && isHost(n) }
	selecting := func(test func(netip.Addr) bool) addressQuery {
		return func(n network) any { return when(test(n.Addr()), n.written) }
	}
	queries := map[string]addressQuery{}
	for names, query := range map[string]addressQuery{
		"address ip":            func(n network) any { return when(isHost(n) || n.version() == 6, n.Addr().String()) },
		"bool":                  func(network) any { return true },
		"broadcast":             func(n network) any { return when(n.hostBits() > 1, n.last().String()) },
		"cidr":                  func(n network) any { return n.String() },
		"host":                  func(n network) any { return when(isHost(n), n.String()) },
		"hostmask wildcard":     func(n network) any { return n.hostmask() },
		"ip/prefix":             func(n network) any { return when(hasNetwork(n), n.String()) },
		"ip_netmask":            func(n network) any { return when(hasNetwork(n), n.Addr().String()+" "+n.netmask()) },
		"net":                   func(n network) any { return when(n.isWhole(), n.String()) },
		"netmask":               func(n network) any { return n.netmask() },
		"network network_id":    func(n network) any { return n.first().String() },
		"network/prefix subnet": func(n network) any { return n.Masked().String() },
		"network_netmask":       func(n network) any { return n.first().String() + " " + n.netmask() },
		"network_wildcard":      func(n network) any { return n.first().String() + " " + n.hostmask() },
		"prefix":                func(n network) any { return int64(n.Bits()) },
		"size":                  network.count,
		"version":               func(n network) any { return int64(n.version()) },
		"type":                  func(n network) any { return map[bool]string{true: "network", false: "address"}[n.isWhole()] },
		"address/prefix host/prefix gateway gw hostnet router": func(n network) any {
			return orFalse(n.hostBits() <= 1 || !n.isWhole() && (n.version() == 6 || n.Addr() != n.last()), n.String())
		},
		"first_usable":    usableQuery(func(_ network, first, _ netip.Addr) any { return first.String() }),
		"last_usable":     usableQuery(func(_ network, _, last netip.Addr) any { return last.String() }),
		"range_usable":    usableQuery(func(_ network, first, last netip.Addr) any { return first.String() + "-" + last.String() }),
		"next_usable":     usableQuery(func(n network, _, _ netip.Addr) any { return nthUsable(n, big.NewInt(1)) }),
		"previous_usable": usableQuery(func(n network, _, _ netip.Addr) any { return nthUsable(n, big.NewInt(-1)) }),
		"size_usable":     usableSize,
		"link-local":      selecting(netip.Addr.IsLinkLocalUnicast),
		"lo loopback":     selecting(netip.Addr.IsLoopback),
		"multicast":       selecting(netip.Addr.IsMulticast),
		"unicast":         selecting(func(a netip.Addr) bool { return !a.IsMulticast() }),
		"private":         selecting(func(a netip.Addr) bool { return !isGlobal(a) }),
		"public":          selecting(func(a netip.Addr) bool { return isGlobal(a) && !a.IsMulticast() }),
		"int":             asNumber,
		"ipv4 v4":         asIPv4,
		"ipv6 v6":         asIPv6,
		"6to4":            sixToFour,
		"peer":            peer,
		"revdns":          reverseName,
		"wrap":            bracketed,
	} {
		for name := range strings.FieldsSeq(names) {
			queries[name] = query
		}
	}
	return queries
}

// addressFilter defines ipaddr, or ipv4 or ipv6 if a version is given. Of a list it keeps the true answers.
func addressFilter(queries map[string]addressQuery, version int) *Function {
	find := func(given any) addressQuery { return findQuery(queries, given) }
	filter := Define("query=", func(c *Call) any {
		query := find(c.Or("query", ""))
		answer := func(v any) any {
			if n, ok := parseNetwork(v, version); ok && (version == 0 || version == n.version()) {
				return query(n)
			}
			return false
		}
		switch input := c.Input.(type) {
		case *python.List:
			return keep(each(input.Items(), answer).Items(), python.Truth)
		case nil, *python.Map:
			panic(python.Expected("an address or a list of them", input))
		}
		return answer(c.Input)
	})
	filter.checkConstants = func(c *Call) {
		if query := c.Arg("query"); query != nil {
			find(query)
		}
	}
	return filter
}

// findQuery takes a word, an index, or a network to select by.
func findQuery(queries map[string]addressQuery, given any) addressQuery {
	text := python.Text(given)
	if query, ok := queries[text]; ok {
		return query
	}
	if text == "" {
		return normalAddress
	}
	if index, ok := parseInt(text, 10); ok {
		return func(n network) any {
			if n.hostBits() == 0 {
				return normalAddress(n)
			}
			address, ok := n.nth(index)
			return orFalse(ok, netip.PrefixFrom(address, n.Bits()).String())
		}
	}
	if outer, ok := parseNetwork(text, 0); ok {
		return func(n network) any { return when(outer.holds(n), n.written) }
	}
	panic(python.Failf("unknown query %q", text).Suggesting(text, func() []string { return slices.Sorted(maps.Keys(queries)) }))
}

func normalAddress(n network) any {
	if n.bare {
		return n.Addr().String()
	}
	return n.String()
}

func usableQuery(answer func(n network, first, last netip.Addr) any) addressQuery {
	return func(n network) any {
		if n.bare {
			panic(python.Failf("%s has no prefix, so it is not a network", n.Addr()))
		}
		first, last := n.usable()
		return when(n.hostBits() > 0, answer(n, first, last))
	}
}

func nthUsable(n network, step *big.Int) any {
	address := shifted(n.Addr(), step)
	return when(n.hostBits() > 0 && n.canUse(address), address.String())
}

func usableSize(n network) any {
	if n.hostBits() <= 1 {
		return int64(2 * n.hostBits())
	}
	return value.Integer(plus(n.size(), -2))
}

func asNumber(n network) any {
	if n.bare {
		return value.Integer(numberOf(n.Addr()))
	}
	return fmt.Sprintf("%d/%d", numberOf(n.Addr()), n.Bits())
}

func asIPv4(n network) any {
	if n.version() == 4 {
		return n.written
	}
	address := n.Addr().Unmap()
	if address.Is6() {
		address = addressOf(numberOf(address), 32)
	}
	prefix := netip.PrefixFrom(address, n.Bits()-96)
	return orFalse(prefix.IsValid(), prefix.String())
}

func asIPv6(n network) any {
	if n.version() == 6 {
		return n.written
	}
	return netip.PrefixFrom(netip.AddrFrom16(n.Addr().As16()), n.Bits()+96).String()
}

func sixToFour(n network) any {
	if n.version() == 6 {
		return orFalse(within(n.Addr(), "2002::/16") && !n.isWhole(), n.written)
	}
	octets := n.Addr().AsSlice()
	return orFalse(!n.isWhole() && !n.Addr().IsMulticast(), fmt.Sprintf("2002:%x:%x::1/48", octets[:2], octets[2:]))
}

func peer(n network) any {
	if n.hostBits() != 1 && n.hostBits() != 2 || !n.canUse(n.Addr()) {
		panic(python.Failf("%s is not an end of a point-to-point network", n))
	}
	first, last := n.usable()
	if n.Addr() == first {
		return last.String()
	}
	return first.String()
}

func reverseName(n network) any {
	labels, zone := strings.Split(n.Addr().String(), "."), ".in-addr.arpa."
	if n.version() == 6 {
		labels, zone = strings.Split(fmt.Sprintf("%x", n.Addr().AsSlice()), ""), ".ip6.arpa."
	}
	slices.Reverse(labels)
	return strings.Join(labels, ".") + zone
}

func bracketed(n network) any {
	switch {
	case n.version() == 4:
		return n.written
	case n.bare:
		return fmt.Sprintf("[%s]", n.Addr())
	}
	return fmt.Sprintf("[%s]/%d", n.Addr(), n.Bits())
}
