package builtin

import (
	"cmp"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func addressFilters() functions {
	queries := addressQueries()
	return functions{
		"ipaddr":              addressFilter(queries, 0),
		"ipv4":                addressFilter(queries, 4),
		"ipv6":                addressFilter(queries, 6),
		"ipwrap":              unary(wrapAddresses),
		"ipmath":              Define("amount", addressMath),
		"ipsubnet":            ofNetwork("query= index=", subnet),
		"nthhost":             ofNetwork("query", nthHost),
		"next_nth_usable":     ofNetwork("offset", func(n network, c *Call) any { return nthUsable(n, c.wholeNumber("offset")) }),
		"previous_nth_usable": ofNetwork("offset", func(n network, c *Call) any { return nthUsable(n, new(big.Int).Neg(c.wholeNumber("offset"))) }),
		"network_in_network": ofNetwork("test", func(n network, c *Call) any {
			inner, ok := parseNetwork(c.Arg("test"), 0)
			return ok && n.holds(inner)
		}),
		"network_in_usable": ofNetwork("test", func(n network, c *Call) any {
			inner, ok := parseNetwork(c.Arg("test"), 0)
			return ok && n.canUse(inner.first()) && n.canUse(inner.last())
		}),
		"reduce_on_network": Define("network", func(c *Call) any {
			outer := mustNetwork(c.Arg("network"))
			return keep(asList(c.Input), func(item any) bool {
				n, ok := parseNetwork(item, 0)
				return ok && outer.holds(n)
			})
		}),
		"cidr_merge":   Define("action=merge|span", mergeNetworks),
		"ip4_hex":      Define("delimiter=", addressInHex),
		"slaac":        ofNetwork("query", slaac),
		"usable_range": unary(usableRange),
	}
}

// ofNetwork defines a filter that gives false for what is not an address.
func ofNetwork(signature string, body func(network, *Call) any) *Function {
	return Define(signature, func(c *Call) any {
		if n, ok := parseNetwork(c.Input, 0); ok {
			return body(n, c)
		}
		return false
	})
}

// wholeNumber returns an argument that may be written as text.
func (c *Call) wholeNumber(name string) *big.Int {
	if n, ok := parseInt(python.Text(c.Arg(name)), 10); ok {
		return n
	}
	panic(python.Failf("%s must be an integer, not %s", name, python.Repr(c.Arg(name))))
}

func wrapAddresses(v any) any {
	wrap := func(item any) any {
		if n, ok := parseNetwork(item, 0); ok {
			return bracketed(n)
		}
		return item
	}
	if list, ok := v.(*python.List); ok {
		return each(list.Items(), wrap)
	}
	return wrap(v)
}

func addressMath(c *Call) any {
	address := shifted(mustNetwork(c.Input).Addr(), c.wholeNumber("amount"))
	if !address.IsValid() {
		panic(python.Failf("the result is outside the range of addresses"))
	}
	return address.String()
}

func nthHost(n network, c *Call) any {
	address, ok := n.nth(c.wholeNumber("query"))
	return orFalse(ok, address.String())
}

func subnet(n network, c *Call) any {
	n.Prefix = n.Masked()
	query := python.Text(c.Or("query", ""))
	if query == "" {
		return n.String()
	}
	if strings.ContainsAny(query, ".:") {
		outer := mustNetwork(query)
		if !outer.holds(n) {
			panic(python.Failf("%s is not in %s", n, outer))
		}
		offset := new(big.Int).Sub(numberOf(n.first()), numberOf(outer.first()))
		return plus(offset.Rsh(offset, uint(n.hostBits())), 1).String()
	}
	length := python.Int(c.wholeNumber("query"))
	if length < 0 || length > n.Addr().BitLen() || n.hostBits() > 0 && length < n.Bits() || n.hostBits() == 0 && length == n.Bits() {
		panic(python.Failf("%s has no subnets of /%d", n, length))
	}
	index := big.NewInt(0)
	if c.Arg("index") != nil {
		index = c.wholeNumber("index")
	} else if n.hostBits() > 0 {
		return powerOfTwo(length - n.Bits()).String()
	}
	if n.hostBits() > 0 {
		address, ok := n.nth(index.Lsh(index, uint(n.Addr().BitLen()-length)))
		return orFalse(ok, netip.PrefixFrom(address, length).String())
	}
	// For one address, the index counts the ever smaller networks that hold it.
	bits := length + python.Int(index)
	if index.Sign() < 0 {
		bits = n.Bits() + python.Int(index)
	}
	return orFalse(bits >= length && bits < n.Bits(), netip.PrefixFrom(n.Addr(), bits).Masked().String())
}

func mergeNetworks(c *Call) any {
	var all, merged []network
	for _, item := range asList(c.Input) {
		all = append(all, network{Prefix: mustNetwork(item).Masked()})
	}
	slices.SortFunc(all, func(a, b network) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
	wider := func(n network) network { return network{Prefix: netip.PrefixFrom(n.Addr(), n.Bits()-1).Masked()} }
	if c.Choice("action") == "span" {
		if len(all) == 0 {
			return nil
		}
		span := all[0]
		for _, n := range all {
			if n.version() != span.version() {
				panic(python.Failf("no network spans both IPv4 and IPv6"))
			}
			for !span.holds(n) {
				span = wider(span)
			}
		}
		return span.String()
	}
	for _, n := range all {
		if len(merged) > 0 && merged[len(merged)-1].holds(n) {
			continue
		}
		for len(merged) > 0 && n.Bits() > 0 && wider(merged[len(merged)-1]) == wider(n) {
			merged, n = merged[:len(merged)-1], wider(n)
		}
		merged = append(merged, n)
	}
	texts := make([]string, len(merged))
	for i, n := range merged {
		texts[i] = n.String()
	}
	return stringList(texts)
}

func addressInHex(c *Call) any {
	address := mustNetwork(c.Input).Addr()
	if !address.Is4() {
		panic(python.Failf("%s is not an IPv4 address", address))
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", address.AsSlice()), " ", c.text("delimiter", ""))
}

func slaac(n network, c *Call) any {
	mac, ok := parseMAC(python.Text(c.Arg("query")))
	if !ok || n.version() != 6 {
		return false
	}
	identifier := []byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}
	return shifted(n.first(), new(big.Int).SetBytes(identifier)).String()
}

func usableRange(v any) any {
	n, ok := exactNetwork(v)
	if !ok {
		panic(python.Failf("%s is not a network", python.Repr(v)))
	}
	python.LimitItems(1 << min(n.hostBits(), 30))
	var addresses []string
	for address := n.first(); n.Contains(address); address = address.Next() {
		addresses = append(addresses, address.String())
	}
	return python.NewMap("usable_ips", stringList(addresses), "number_of_ips", n.count())
}
