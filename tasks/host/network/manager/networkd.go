package manager

import (
	"fmt"
	"strings"
)

// The first file that matches wins, and netplan's begin with 10.
func networkdPath(name string) string {
	return "/etc/systemd/network/05-rdmarun-" + name + ".network"
}

func netplanPath(name string) string { return "/etc/netplan/90-rdmarun-" + name + ".yaml" }

// netplanID is not the interface's name, under which netplan would merge the
// definition with the user's.
func netplanID(name string) string { return "rdmarun-" + name }

func generatedPath(name string) string {
	return "/run/systemd/network/10-netplan-" + netplanID(name) + ".network"
}

// An InfiniBand port has no carrier until a subnet manager runs. So the addresses
// do not wait for one, and neither does the boot.
func networkd(link Link) Definition {
	var text strings.Builder
	fmt.Fprintf(&text, "%s[Match]\nName=%s\n\n[Link]\nRequiredForOnline=no\n", Header, link.Name)
	if link.MTU > 0 {
		fmt.Fprintf(&text, "MTUBytes=%d\n", link.MTU)
	}
	text.WriteString("\n[Network]\nConfigureWithoutCarrier=yes\n")
	for _, address := range link.Addresses {
		fmt.Fprintf(&text, "Address=%s\n", address)
	}
	reload := bounded("networkctl", "reload")
	return Definition{
		Path: networkdPath(link.Name), Mode: "644", Text: text.String(),
		Activate: lines(reload, bounded("networkctl", "reconfigure", link.Name)),
		Forget:   lines(reload),
	}
}

// netplan never runs `netplan apply`, which restarts every interface.
func netplan(link Link) Definition {
	var text strings.Builder
	fmt.Fprintf(&text, `%snetwork:
  version: 2
  ethernets:
    %s:
      renderer: networkd
      match:
        name: %q
      optional: true
      ignore-carrier: true
`, Header, netplanID(link.Name), link.Name)
	if link.MTU > 0 {
		fmt.Fprintf(&text, "      mtu: %d\n", link.MTU)
	}
	if len(link.Addresses) > 0 {
		text.WriteString("      addresses:\n")
	}
	for _, address := range link.Addresses {
		fmt.Fprintf(&text, "        - %q\n", address)
	}
	generate := lines(bounded("netplan", "generate"), bounded("systemctl", "start", "systemd-networkd"))
	backend := networkd(link)
	return Definition{
		Path: netplanPath(link.Name), Mode: "600", Text: text.String(),
		Activate: generate + backend.Activate,
		Forget:   generate + backend.Forget,
	}
}
