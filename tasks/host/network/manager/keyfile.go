package manager

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"

	"rdmarun/transport"
)

func keyfilePath(name string) string {
	return "/etc/NetworkManager/system-connections/rdmarun-" + name + ".nmconnection"
}

// profileUUID is the same in every run, so that the file is too.
func profileUUID(name string) string {
	sum := sha256.Sum256([]byte("rdmarun-" + name))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func keyfile(link Link, host Host) Definition {
	kind, uuid, path := "ethernet", profileUUID(link.Name), keyfilePath(link.Name)
	if link.InfiniBand {
		kind = "infiniband"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s[connection]\nid=rdmarun-%s\nuuid=%s\ntype=%s\ninterface-name=%[2]s\nautoconnect-priority=999\n\n[%[4]s]\n",
		Header, link.Name, uuid, kind)
	if link.MTU > 0 {
		fmt.Fprintf(&text, "mtu=%d\n", link.MTU)
	}
	if link.InfiniBand {
		fmt.Fprintf(&text, "transport-mode=%s\n", cmp.Or(link.Mode, "datagram"))
	}
	if link.PKey != 0 {
		fmt.Fprintf(&text, "parent=%s\np-key=%d\n", link.Parent, link.PKey)
	}
	text.WriteString(family("ipv4", "disabled", link.Addresses, netip.Addr.Is4))
	text.WriteString(family("ipv6", "ignore", link.Addresses, netip.Addr.Is6))

	// Without a carrier NetworkManager may refuse, and brings the profile up when one comes.
	up := activateProfile(uuid) + " || ! " + transport.Quote("grep", "-qsx", "1", host.Sysroot+"/sys/class/net/"+link.Name+"/carrier")
	return Definition{
		Path: path, Mode: "600", Text: text.String(),
		Activate: lines(bounded("nmcli", "connection", "load", path), up),
		Withdraw: lines(bounded("nmcli", "connection", "delete", "uuid", uuid) + " || :"),
		SetsMode: true, MakesPartition: true,
	}
}

func activateProfile(uuid string) string { return bounded("nmcli", "connection", "up", "uuid", uuid) }

func family(section, unused string, addresses []netip.Prefix, belongs func(netip.Addr) bool) string {
	method, list, count := unused, "", 0
	for _, address := range addresses {
		if belongs(address.Addr()) {
			count++
			method, list = "manual", fmt.Sprintf("%saddress%d=%s\n", list, count, address)
		}
	}
	return fmt.Sprintf("\n[%s]\nmethod=%s\n%s", section, method, list)
}
