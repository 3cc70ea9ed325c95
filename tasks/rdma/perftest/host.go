package perftest

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/traffic"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/facts"
)

// host is one member of an rdma_perftest task.
type host struct {
	validation.Member[Arguments]
	traffic.Guard
	controlAddress string
	facts          *rdma.Host
	// placement says where the cards and GPUs sit, and what binds a program near them.
	placement answer.Answer

	// firstPort is where the search for free control ports starts.
	firstPort int
	// unanswered holds the addresses at which some client failed to reach it.
	unanswered map[string]bool

	// stuck is set if a program on it would not end.
	stuck bool
}

// prepare reads the host's variables and its ports as they are now.
func (h *host) prepare(ctx context.Context, fleet module.Fleet, shared Shared) (err error) {
	if h.Root, err = h.Sysroot(); err != nil {
		return err
	}
	if err := h.Vars.Err(validation.Ignore, validation.Expect, validation.Fabric); err != nil {
		return err
	}
	if h.controlAddress, err = h.Setting("rdma_control_address", ""); err != nil {
		return err
	}
	if strings.HasPrefix(h.controlAddress, "-") || strings.ContainsAny(h.controlAddress, "/ \t\n") {
		return fmt.Errorf("rdma_control_address: %q is not an address or a host name", h.controlAddress)
	}
	found, said, err := facts.InspectFor(ctx, fleet, Name, h.Host, shared.placementQuery())
	h.facts, h.placement = found, answer.Answer{}
	for key, values := range said {
		if strings.HasPrefix(key, "place/") || strings.HasSuffix(key, "/device") {
			h.placement[strings.Clone(key)] = values
		}
	}
	return err
}

// controlAddresses lists where a client might reach a server on port, likeliest first.
func (h *host) controlAddresses(port *rdma.Port, client *host) []string {
	if h.controlAddress != "" {
		return []string{h.controlAddress}
	}
	var addresses []string
	add := func(address string) {
		if address != "" && !strings.HasPrefix(address, "-") && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	routable := func(ip netip.Addr) bool { return ip.IsValid() && !ip.IsLoopback() && !ip.IsLinkLocalUnicast() }
	// An address that both hosts have is a forwarder's, or leads the client to itself.
	target := h.Conn.Target().Address
	if ip, _ := netip.ParseAddr(target); routable(ip) && target != client.Conn.Target().Address {
		add(target)
	}
	if ip := h.facts.SSHAddress; routable(ip) && ip != client.facts.SSHAddress {
		add(ip.String())
	}
	for _, address := range ownAddress(port) {
		add(address)
	}
	add(cmp.Or(target, h.Name))
	slices.SortStableFunc(addresses, func(a, b string) int { return h.doubt(a) - h.doubt(b) })
	return addresses
}

// ownAddress lists the IP address of the port itself, if it has one.
func ownAddress(port *rdma.Port) []string {
	if len(port.Addresses) == 0 {
		return nil
	}
	return []string{port.Addresses[0].Addr().String()}
}

// doubt puts last the addresses that have failed, and before them IPv6 ones,
// which perftest takes only from version 6.16.
func (h *host) doubt(address string) int {
	switch {
	case h.unanswered[address]:
		return 2
	case strings.Contains(address, ":"):
		return 1
	}
	return 0
}

// sharedNetwork is equal for hosts that may have one set of TCP ports between
// them, as containers on one machine do.
func (h *host) sharedNetwork() string {
	target := h.Conn.Target()
	if ip, _ := netip.ParseAddr(target.Address); target.Local || ip.IsLoopback() || target.Address == "localhost" {
		return "localhost"
	}
	return cmp.Or(target.Address, h.Name)
}
