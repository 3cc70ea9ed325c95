package network

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/tasks/host/network/manager"
)

const (
	settingsFolder = "/etc/rdmarun/network"
	applyPath      = settingsFolder + "/apply.sh"
)

// Each knob has a get_ and a set_ function in apply.sh.
const (
	KnobSoft    = "soft_device"
	KnobPKey    = "pkey"
	KnobMode    = "mode"
	KnobTrust   = "trust"
	KnobPFC     = "pfc"
	KnobECN     = "ecn"
	KnobVersion = "roce_version"
	KnobToS     = "tos"
)

// knobOrder has what makes a device before what is set on one.
var knobOrder = []string{KnobSoft, KnobPKey, KnobMode, KnobTrust, KnobPFC, KnobECN, KnobVersion, KnobToS}

// Knobs are the settings that are not addresses or MTU, as apply.sh spells them.
type Knobs map[string]string

// With returns k overlaid by the values of other that are set.
func (k Knobs) With(other Knobs) Knobs {
	merged := Knobs{}
	maps.Copy(merged, k)
	for key, text := range other {
		if text != "" {
			merged[key] = text
		}
	}
	return merged
}

func (k Knobs) keys() []string {
	return lists.Filter(knobOrder, func(key string) bool { return k[key] != "" })
}

// settings is all that tasks have asked of one interface. The host keeps it, so
// that a later task adds to it and a boot can apply it.
type settings struct {
	// manager is empty if there are only knobs.
	manager   manager.Name
	addresses []netip.Prefix
	mtu       int
	knobs     Knobs
}

func settingsPath(name string) string { return settingsFolder + "/" + name + ".conf" }

func parseSettings(text string) (settings, error) {
	s := settings{knobs: Knobs{}}
	for line := range strings.Lines(text) {
		var err error
		switch key, rest, _ := strings.Cut(strings.TrimSpace(line), "="); {
		case key == "manager":
			s.manager = manager.Name(rest)
		case key == "address":
			s.addresses, err = parseAddresses(strings.Fields(rest))
		case key == "mtu":
			s.mtu, err = strconv.Atoi(rest)
		case slices.Contains(knobOrder, key):
			if s.knobs[key] = rest; !plainName.MatchString(strings.ReplaceAll(rest, ",", "")) {
				err = fmt.Errorf("%q is no value for %s", rest, key)
			}
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s settings) text(parent string, atBoot []string) string {
	var text strings.Builder
	text.WriteString(manager.Header)
	add := func(key, content string) {
		if content != "" {
			text.WriteString(key + "=" + content + "\n")
		}
	}
	add("manager", string(s.manager))
	add("address", joinAddresses(s.addresses))
	if s.mtu > 0 {
		add("mtu", strconv.Itoa(s.mtu))
	}
	add("parent", parent)
	for _, key := range s.knobs.keys() {
		add(key, s.knobs[key])
	}
	add("at_boot", strings.Join(atBoot, " "))
	return text.String()
}

func joinAddresses(addresses []netip.Prefix) string {
	return strings.Join(lists.Map(addresses, netip.Prefix.String), " ")
}

// without returns the addresses that are not among others.
func without(addresses, others []netip.Prefix) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(addresses), func(address netip.Prefix) bool { return slices.Contains(others, address) })
}

func unitName(name string) string { return "rdmarun-network-" + name + ".service" }

func unitPath(name string) string { return "/etc/systemd/system/" + unitName(name) }

// unitText ties the unit to the interface rather than to the boot, so that it
// also runs after a driver has been restarted.
func unitText(name, parent string) string {
	device := "sys-subsystem-net-devices-" + strings.ReplaceAll(cmp.Or(parent, name), "-", `\x2d`) + ".device"
	return fmt.Sprintf(`%s[Unit]
Description=RDMA settings of %s
BindsTo=%s
After=%[3]s

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh %s %[2]s

[Install]
WantedBy=%[3]s
`, manager.Header, name, device, applyPath)
}
