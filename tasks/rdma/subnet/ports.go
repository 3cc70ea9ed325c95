package subnet

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/text/hostlist"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysroot"
)

//go:embed scripts/ports.sh
var portsScript string

var errNoPorts = errors.New("the host has no RDMA port: load the driver first")

// port is one RDMA port as sysfs shows it. What cannot be read is empty.
type port struct {
	device, number             string
	state, physical, linkLayer string
	guid                       string
	virtual                    bool
	netdev                     string
	netdevDown                 bool
}

func (p port) String() string { return p.device + "/" + p.number }

func (p port) infiniBand() bool { return p.linkLayer == rdma.InfiniBand }

func (p port) active() bool { return p.state == "ACTIVE" && !p.disabled() }

func (p port) linked() bool { return p.physical == "LinkUp" }

// disabled goes by the interface for RoCE, where Disabled also means no carrier.
func (p port) disabled() bool {
	if p.infiniBand() {
		return p.physical == "Disabled"
	}
	return p.netdevDown
}

// obstacle says why a port is not active.
func (p port) obstacle() string {
	switch {
	case p.state == "":
		return fmt.Sprintf("the state of %s cannot be read", p)
	case p.disabled():
		return fmt.Sprintf("%s is disabled: rdma_port with state: enabled brings it up", p)
	case !p.infiniBand():
		return fmt.Sprintf("%s has no carrier on %s: no cable, or the switch's port is off or set to another speed", p, cmp.Or(p.netdev, "its interface"))
	case p.physical == "Polling" || p.physical == "Sleep":
		return fmt.Sprintf("%s has no link (%s): no cable, or the switch's port is off", p, p.physical)
	case !p.linked():
		return fmt.Sprintf("the link of %s does not finish training (%s): suspect the cable, or the speed of either end", p, p.physical)
	case p.state == "INIT":
		return fmt.Sprintf("%s has a link but no subnet manager (INIT)", p)
	}
	return fmt.Sprintf("%s has a link, but the subnet manager has not made it active (%s)", p, p.state)
}

// diagnostic returns the words that run one of infiniband-diags through the port.
func (p port) diagnostic(program string, arguments ...string) []string {
	return append([]string{program, "-C", p.device, "-P", p.number}, arguments...)
}

func observePorts(ctx context.Context, host *module.Host) ([]port, error) {
	output, err := sysroot.Output(ctx, host, "reading the ports", portsScript)
	return parsePorts(script.Sections(output)), err
}

func parsePorts(sections map[string]string) []port {
	afterCode := func(text string) string {
		_, name, _ := strings.Cut(text, ": ")
		return name
	}
	var ports []port
	for heading, text := range sections {
		name, isPort := strings.CutPrefix(heading, "port ")
		if !isPort {
			continue
		}
		facts := properties(text)
		p := port{
			state: afterCode(facts["state"]), physical: afterCode(facts["phys_state"]), linkLayer: facts["link_layer"],
			virtual: facts["virtual"] != "", netdev: facts["netdev"],
		}
		p.device, p.number, _ = strings.Cut(name, "/")
		if gid, err := netip.ParseAddr(facts["gids/0"]); err == nil && gid.Is6() {
			p.guid = fmt.Sprintf("0x%x", gid.AsSlice()[8:])
		}
		if flags, err := strconv.ParseUint(facts["flags"], 0, 32); err == nil {
			const up = 1
			p.netdevDown = flags&up == 0
		}
		ports = append(ports, p)
	}
	slices.SortFunc(ports, func(a, b port) int { return hostlist.Compare(a.String(), b.String()) })
	return ports
}

// named returns the ports that "device" or "device/port" names select.
func named(ports []port, names []string) ([]port, error) {
	matches := func(p port, name string) bool { return name == p.device || name == p.String() }
	for _, name := range names {
		if !slices.ContainsFunc(ports, func(p port) bool { return matches(p, name) }) {
			return nil, fmt.Errorf("devices: the host has no %q, only %s", name, list(ports))
		}
	}
	return lists.Filter(ports, func(p port) bool {
		return slices.ContainsFunc(names, func(name string) bool { return matches(p, name) })
	}), nil
}

// refresh returns what is now known of a port.
func refresh(p port, now []port) port {
	if i := slices.IndexFunc(now, func(other port) bool { return other.String() == p.String() }); i >= 0 {
		return now[i]
	}
	return port{device: p.device, number: p.number}
}

func list(ports []port) string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}
