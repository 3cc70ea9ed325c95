package system

import (
	"cmp"
	_ "embed"
	"maps"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/tasks/host/script"
)

const networkFiles = "/sys/class/net/*/address /sys/class/net/*/mtu /sys/class/net/*/type /sys/class/net/*/operstate " +
	"/sys/class/net/*/flags /sys/class/net/*/speed /sys/class/net/*/uevent /sys/class/net/*/device/uevent /sys/class/net/*/bonding/slaves"

//go:embed network.sh
var networkScript script.File

// address is one line of "ip -o address".
type address struct {
	device, label, broadcast, scope string
	prefix                          netip.Prefix
}

func parseAddresses(text string) []address {
	var addresses []address
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, `\`)
		words := strings.Fields(line)
		if len(words) < 4 {
			continue
		}
		if _, bits, ok := strings.Cut(script.After(words, "peer"), "/"); ok {
			words[3] += "/" + bits
		}
		if prefix, err := netip.ParsePrefix(words[3]); err == nil {
			addresses = append(addresses, address{words[1], words[len(words)-1], script.After(words, "brd"), script.After(words, "scope"), prefix})
		}
	}
	return addresses
}

func (a address) facts() *value.Dict {
	facts := value.NewDict("address", a.prefix.Addr().String(), "prefix", strconv.Itoa(a.prefix.Bits()))
	if a.prefix.Addr().Is6() {
		facts.Set("scope", a.scope)
		return facts
	}
	facts.Update(value.NewDict("broadcast", a.broadcast, "netmask", net.IP(net.CIDRMask(a.prefix.Bits(), 32)).String(), "network", a.prefix.Masked().Addr().String()))
	return facts
}

func networkFacts(found gathered) *value.Dict {
	addresses := parseAddresses(found.Text("addresses"))
	devices := map[string]*value.Dict{}
	for file := range found.files {
		if folder, name := path.Split(file); name == "mtu" && strings.HasPrefix(folder, "/sys/class/net/") {
			devices[path.Base(folder)] = deviceFacts(found, folder)
		}
	}
	var all4, all6 []string
	for _, a := range addresses {
		if devices[a.device] == nil {
			devices[a.device] = value.NewDict("device", a.device)
		}
		addAddress(devices[a.device], a)
		switch ip := a.prefix.Addr(); {
		case ip.IsLoopback():
		case ip.Is4():
			all4 = append(all4, ip.String())
		default:
			all6 = append(all6, ip.String())
		}
	}
	names := slices.Sorted(maps.Keys(devices))
	facts := value.NewDict("interfaces", names)
	if known := found.Has("has_addresses"); known {
		facts.Update(value.NewDict("all_ipv4_addresses", all4, "all_ipv6_addresses", all6,
			"default_ipv4", defaultRoute(found.Text("route4"), true, addresses, devices),
			"default_ipv6", defaultRoute(found.Text("route6"), false, addresses, devices)))
	}
	for _, name := range names {
		facts.Set(strings.NewReplacer("-", "_", ":", "_").Replace(name), devices[name])
	}
	return facts
}

func deviceFacts(found gathered, folder string) *value.Dict {
	const promiscuous = 0x100
	kinds := map[string]string{"1": "ether", "32": "infiniband", "512": "ppp", "772": "loopback", "65534": "tunnel"}
	kind := cmp.Or(map[string]string{"bond": "bonding", "bridge": "bridge"}[script.Pairs(found.files[folder+"uevent"], "=")["DEVTYPE"]],
		kinds[found.file(folder+"type")], "unknown")
	flags, _ := strconv.ParseUint(found.file(folder+"flags"), 0, 32) // none, if unreadable
	facts := value.NewDict("device", path.Base(folder), "type", kind, "mtu", number(found.file(folder+"mtu")),
		"active", found.file(folder+"operstate") != "down", "promisc", flags&promiscuous != 0)
	if mac := found.file(folder + "address"); mac != "" && mac != "00:00:00:00:00:00" {
		facts.Set("macaddress", mac)
	}
	if speed := found.file(folder + "speed"); speed != "" {
		facts.Set("speed", number(speed))
	}
	card := script.Pairs(found.files[folder+"device/uevent"], "=")
	if slot := card["PCI_SLOT_NAME"]; slot != "" {
		facts.Set("pciid", slot)
	}
	if driver := card["DRIVER"]; driver != "" {
		facts.Set("module", driver)
	}
	if kind == "bonding" {
		facts.Set("slaves", strings.Fields(found.files[folder+"bonding/slaves"]))
	}
	return facts
}

func addAddress(device *value.Dict, a address) {
	key := "ipv6"
	if a.prefix.Addr().Is4() {
		if key = "ipv4_secondaries"; !device.Has("ipv4") {
			device.Set("ipv4", a.facts())
			return
		}
	}
	earlier, _ := device.Get(key)
	list, _ := earlier.([]any)
	device.Set(key, append(list, a.facts()))
}

// defaultRoute describes the first route, which has the lowest metric.
func defaultRoute(routes string, is4 bool, addresses []address, devices map[string]*value.Dict) *value.Dict {
	first, _, _ := strings.Cut(strings.ReplaceAll(routes, "\n\tnexthop", " "), "\n")
	words := strings.Fields(first)
	device, source := script.After(words, "dev"), script.After(words, "src")
	gateway, _ := netip.ParseAddr(script.After(words, "via")) // a route may have none
	rank := func(a address) int {
		switch {
		case a.prefix.Addr().String() == source:
			return 4
		case a.device != device || a.prefix.Addr().Is4() != is4:
			return 0
		case a.scope != "global":
			return 1
		case a.prefix.Contains(gateway):
			return 3
		}
		return 2
	}
	if len(addresses) == 0 {
		return value.NewDict()
	}
	best := slices.MaxFunc(addresses, func(a, b address) int { return rank(a) - rank(b) })
	if rank(best) == 0 {
		return value.NewDict()
	}
	facts := best.facts()
	facts.Set("interface", device)
	if is4 {
		facts.Set("alias", best.label)
	}
	if gateway.IsValid() {
		facts.Set("gateway", gateway.String())
	}
	for _, key := range []string{"macaddress", "mtu", "type"} {
		if fact, ok := devices[device].Get(key); ok {
			facts.Set(key, fact)
		}
	}
	return facts
}
