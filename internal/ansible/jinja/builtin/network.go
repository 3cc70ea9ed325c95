package builtin

import (
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

// network is an address with the length of its prefix, as in 10.0.0.5/24.
type network struct {
	netip.Prefix
	written string // as the user gave it, unless that was a number
	bare    bool   // given without a prefix
}

// parseNetwork reads an address or a number, with or without a prefix or a netmask.
// A number is taken as IPv6 if it is too large for IPv4, or if version is 6.
func parseNetwork(v any, version int) (network, bool) {
	if is[bool](v) || !is[string](v) && !python.IsInteger(v) {
		return network{}, false
	}
	written := python.Text(v)
	host, mask, hasMask := strings.Cut(written, "/")
	length, lengthErr := strconv.ParseUint(mask, 10, 8)
	address, err := netip.ParseAddr(host)
	number, isNumber := new(big.Int).SetString(host, 10)
	if isNumber {
		size := 32
		if version == 6 || number.BitLen() > 32 || length > 32 {
			size = 128
		}
		address = addressOf(number, size)
	} else if err != nil || address.Zone() != "" {
		return network{}, false
	}
	bits := int(length)
	if !hasMask {
		bits = address.BitLen()
	} else if lengthErr != nil {
		bits = maskLength(mask, address.BitLen())
	}
	prefix := netip.PrefixFrom(address, bits)
	if isNumber {
		written = prefix.String()
	}
	return network{prefix, written, !hasMask}, prefix.IsValid()
}

func mustNetwork(v any) network {
	n, ok := parseNetwork(v, 0)
	if !ok {
		panic(python.Failf("%s is not an IP address or network", python.Repr(v)))
	}
	return n
}

// maskLength returns the prefix that a netmask or a hostmask stands for, or -1.
func maskLength(text string, size int) int {
	if mask, err := netip.ParseAddr(text); err == nil && mask.BitLen() == size {
		if ones, bits := net.IPMask(mask.AsSlice()).Size(); bits != 0 {
			return ones
		}
		if n := numberOf(mask); new(big.Int).And(n, plus(n, 1)).Sign() == 0 {
			return size - n.BitLen()
		}
	}
	return -1
}

func numberOf(address netip.Addr) *big.Int { return new(big.Int).SetBytes(address.AsSlice()) }

func plus(n *big.Int, step int64) *big.Int { return new(big.Int).Add(n, big.NewInt(step)) }

func powerOfTwo(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

// addressOf returns the zero address for a number that does not fit in size bits.
func addressOf(n *big.Int, size int) netip.Addr {
	if n.Sign() < 0 || n.BitLen() > size {
		return netip.Addr{}
	}
	address, _ := netip.AddrFromSlice(n.FillBytes(make([]byte, size/8)))
	return address
}

func shifted(address netip.Addr, step *big.Int) netip.Addr {
	return addressOf(new(big.Int).Add(numberOf(address), step), address.BitLen())
}

func (n network) hostBits() int        { return n.Addr().BitLen() - n.Bits() }
func (n network) size() *big.Int       { return powerOfTwo(n.hostBits()) }
func (n network) first() netip.Addr    { return n.Masked().Addr() }
func (n network) last() netip.Addr     { return shifted(n.first(), plus(n.size(), -1)) }
func (n network) isWhole() bool        { return n.hostBits() > 0 && n.Addr() == n.first() }
func (n network) netmask() string      { return net.IP(net.CIDRMask(n.Bits(), n.Addr().BitLen())).String() }
func (n network) hostmask() string     { return addressOf(plus(n.size(), -1), n.Addr().BitLen()).String() }
func (n network) holds(o network) bool { return n.Bits() <= o.Bits() && n.Contains(o.Addr()) }

func (n network) version() int {
	if n.Addr().Is4() {
		return 4
	}
	return 6
}

// usable returns the range without the network's own address and its broadcast, which a /31 lacks.
func (n network) usable() (first, last netip.Addr) {
	if n.hostBits() <= 1 {
		return n.first(), n.last()
	}
	return n.first().Next(), n.last().Prev()
}

func (n network) canUse(address netip.Addr) bool {
	first, last := n.usable()
	return address.Compare(first) >= 0 && address.Compare(last) <= 0
}

// nth counts from the start, or from the end if index is negative.
func (n network) nth(index *big.Int) (netip.Addr, bool) {
	if index.Sign() < 0 {
		index = new(big.Int).Add(index, n.size())
	}
	address := shifted(n.first(), index)
	return address, n.Contains(address)
}

func (n network) count() any { return value.Integer(n.size()) }

func within(address netip.Addr, prefixes string) bool {
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
}

// The ranges that IANA's special-purpose registries mark as not globally reachable, and their exceptions.
const (
	sharedRange = "100.64.0.0/10"
	localRanges = `0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15
		198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10 ` + sharedRange
	globalExceptions = "192.0.0.9/32 192.0.0.10/32 2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28"
)

func isGlobal(address netip.Addr) bool {
	return !within(address, localRanges) || within(address, globalExceptions)
}
