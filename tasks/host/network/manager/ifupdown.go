package manager

import (
	"fmt"
	"path"
	"strings"

	"rdmarun/transport"
)

const stanzaFolder = "/etc/network/interfaces.d"

// source-directory skips names with a dot, and some hosts source only *.cfg.
func stanzaPaths(name string) []string {
	plain := stanzaFolder + "/rdmarun-" + strings.ReplaceAll(name, ".", "_")
	return []string{plain, plain + ".cfg"}
}

// sourcedPath returns a path for the interface's file that ifupdown will read.
func (h Host) sourcedPath(name string) (string, bool) {
	candidates := stanzaPaths(name)
	for _, candidate := range candidates {
		for _, pattern := range h.Sourced {
			if matches, _ := path.Match(pattern, candidate); matches {
				return candidate, true
			}
		}
	}
	return candidates[0], false
}

// stanzas uses allow-hotplug, since a fabric's driver may load after networking has started.
func stanzas(link Link, host Host) Definition {
	var once string
	if link.Mode != "" {
		once = fmt.Sprintf("    pre-up grep -qx %s /sys/class/net/%s/mode || echo %[1]s >/sys/class/net/%[2]s/mode\n", link.Mode, link.Name)
	}
	if link.MTU > 0 {
		once += fmt.Sprintf("    mtu %d\n", link.MTU)
	}
	var text, vacate strings.Builder
	fmt.Fprintf(&text, "%sallow-hotplug %s\n", Header, link.Name)
	if len(link.Addresses) == 0 {
		fmt.Fprintf(&text, "iface %s inet manual\n%s", link.Name, once)
	}
	for _, address := range link.Addresses {
		if address.Addr().Is4() {
			fmt.Fprintf(&text, "iface %s inet static\n    address %s\n%s", link.Name, address, once)
		} else {
			// Duplicate detection would time out on a port that has no carrier yet.
			fmt.Fprintf(&text, "iface %s inet6 static\n    address %s\n    dad-attempts 0\n%s", link.Name, address, once)
		}
		once = ""
		// ifup fails on an address that is already there.
		vacate.WriteString(transport.Quote("ip", "address", "del", address.String(), "dev", link.Name) + " 2>/dev/null || :\n")
	}
	file, _ := host.sourcedPath(link.Name)
	down := lines(bounded("ifdown", "--force", "--ignore-errors", link.Name) + " || :")
	return Definition{
		Path: file, Mode: "644", Text: text.String(),
		Release: down, Withdraw: down,
		Activate: vacate.String() + lines(bounded("ifup", "--force", link.Name)),
		SetsMode: true,
	}
}
