package network

import (
	"fmt"
	"math/big"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/hostlist"
	"rdmarun/tasks/host/script"
)

func parseAddresses(texts []string) ([]netip.Prefix, error) {
	var addresses []netip.Prefix
	for _, text := range texts {
		address, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("address: %q is not an address with a prefix length, such as 10.10.0.5/16", text)
		}
		if err := usable(address); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(addresses, func(other netip.Prefix) bool { return other.Addr() == address.Addr() }) {
			return nil, fmt.Errorf("address: %s is given twice", address.Addr())
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func usable(address netip.Prefix) error {
	ip := address.Addr()
	hasEnds := ip.BitLen()-address.Bits() > 1
	switch {
	case !ip.IsGlobalUnicast() || ip.Is4In6() || address.Bits() == 0:
		return fmt.Errorf("%s is not an address for a host", address)
	case hasEnds && ip == address.Masked().Addr():
		return fmt.Errorf("%s is the address of the subnet itself", address)
	case hasEnds && ip.Is4() && !address.Contains(ip.Next()):
		return fmt.Errorf("%s is the subnet's broadcast address", address)
	}
	return nil
}

// nth returns the address that lies number places after the subnet's own.
func nth(subnet netip.Prefix, number int) (netip.Prefix, error) {
	bytes := subnet.Addr().AsSlice()
	sum := new(big.Int).Add(new(big.Int).SetBytes(bytes), big.NewInt(int64(number)))
	if sum.BitLen() <= subnet.Addr().BitLen() {
		if ip, _ := netip.AddrFromSlice(sum.FillBytes(bytes)); subnet.Contains(ip) {
			address := netip.PrefixFrom(ip, subnet.Bits())
			return address, usable(address)
		}
	}
	return netip.Prefix{}, fmt.Errorf("it does not fit in %s", subnet)
}

var lastNumber = regexp.MustCompile(`^[^.]*?(\d+)[^\d.]*(?:\.|$)`)

// numberIn depends on the name alone, so that no limit, batch or new host moves
// an address. A domain is ignored, and an IPv4 address counts by its last part.
func numberIn(name string) (int, bool) {
	if ip, err := netip.ParseAddr(name); err == nil {
		return int(ip.As16()[15]), ip.Is4()
	}
	number, err := strconv.Atoi(script.Capture(lastNumber, name))
	return number, err == nil
}

// addresses returns those that a request asks for, or none.
func (r Request) addresses(name string, hostNumber *int) ([]netip.Prefix, error) {
	if r.Subnet == "" {
		return parseAddresses(r.Address)
	}
	subnet, _ := netip.ParsePrefix(r.Subnet) // Validate has refused what is malformed.
	number, ok := numberIn(name)
	if hostNumber != nil {
		number = *hostNumber
	} else if !ok {
		return nil, fmt.Errorf("the name %s has no number to add to the subnet: set host_number or address", name)
	}
	address, err := nth(subnet, number)
	if err != nil {
		return nil, fmt.Errorf("the host's number is %d, but %w", number, err)
	}
	return []netip.Prefix{address}, nil
}

// checkNamesakes looks for hosts whose names give the same number as this one's.
// A limit hides whether they belong to the play, so then none may get a new address.
func checkNamesakes(host *module.Host, isNew bool) (warning string, err error) {
	byNumber, err := module.Once(host.Memo, "hosts by number", func() (map[int][]string, error) {
		groups, _, err := host.Variables.Lookup("groups")
		dict, _ := groups.(*value.Dict)
		all, _ := dict.Get("all")
		byNumber := map[int][]string{}
		for _, name := range names(all) {
			if number, ok := numberIn(name); ok {
				byNumber[number] = append(byNumber[number], name)
			}
		}
		return byNumber, err
	})
	number, _ := numberIn(host.Name)
	others := lists.Filter(byNumber[number], func(name string) bool { return name != host.Name })
	if err != nil || len(others) == 0 {
		return "", err
	}
	play, _, err := host.Variables.Lookup("ansible_play_hosts_all")
	if err != nil {
		return "", err
	}
	_, limited, err := host.Variables.Lookup("ansible_limit")
	clash := fmt.Sprintf("the number in this host's name, %d, is also that of %s", number, hostlist.Fold(others))
	switch inPlay := slices.ContainsFunc(names(play), func(name string) bool { return slices.Contains(others, name) }); {
	case err != nil:
		return "", err
	case inPlay:
		return "", fmt.Errorf("%s, so subnet could give them one address: set host_number or address", clash)
	case isNew && limited:
		return "", fmt.Errorf("%s, which the limit may be hiding: run without a limit, or set host_number or address", clash)
	case isNew:
		return clash + ", outside this play: do not give them the same subnet", nil
	}
	return "", nil
}

func names(list any) []string {
	items, _ := list.([]any)
	return lists.Map(items, value.Text)
}

// addressPool holds the addresses that a run has handed out.
type addressPool struct {
	mu      sync.Mutex
	holders map[netip.Addr]holder
	held    map[holder][]netip.Prefix
}

type holder struct{ host, name string }

// reserve gives an interface these addresses in place of those it had.
func reserve(host *module.Host, name string, addresses []netip.Prefix) error {
	r, _ := module.Once(host.Memo, "addresses", func() (*addressPool, error) {
		return &addressPool{holders: map[netip.Addr]holder{}, held: map[holder][]netip.Prefix{}}, nil
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	self := holder{host.Name, name}
	for _, address := range addresses {
		if other, taken := r.holders[address.Addr()]; taken && other != self {
			return fmt.Errorf("this run also gives %s to %s of %s", address.Addr(), other.name, other.host)
		}
	}
	for _, address := range r.held[self] {
		delete(r.holders, address.Addr())
	}
	for _, address := range addresses {
		r.holders[address.Addr()] = self
	}
	r.held[self] = addresses
	return nil
}
