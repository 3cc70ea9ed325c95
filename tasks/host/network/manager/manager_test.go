package manager

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"rdmarun/internal/text/answer"
)

func TestChoose(t *testing.T) {
	const (
		ubuntu = "has netplan\nuses netplan\nhas networkd\n"
		debian = "has ifupdown\nuses ifupdown\nsourced /etc/network/interfaces.d/*\nhas networkd\n"
		rhel   = "has networkmanager\n"
		theirs = "managed\nprofile 1234 /etc/sysconfig/network-scripts/ifcfg-ib0\n"
		cloud  = "yaml /etc/netplan/50-cloud-init.yaml\n"
	)
	for _, c := range []struct {
		host, claims string
		choice       Choice
		want         string
	}{
		{ubuntu, "", Choice{}, "netplan <nil>"},
		{ubuntu, "yaml " + netplanPath("ib0") + "\nnetwork " + generatedPath("ib0"), Choice{Current: Netplan}, "netplan <nil>"},
		{ubuntu, cloud, Choice{}, "already defined by /etc/netplan/50-cloud-init.yaml"},
		{ubuntu, cloud, Choice{TakeOver: true}, "networkd <nil>"},
		{ubuntu, cloud, Choice{TakeOver: true, Asked: Netplan}, "netplan cannot outrank"},
		{ubuntu, cloud + "network " + networkdPath("ib0"), Choice{Current: Networkd}, "networkd <nil>"},
		{ubuntu, "", Choice{Current: Netplan, Asked: Networkd}, "state: absent"},
		{ubuntu, "", Choice{Asked: Ifupdown}, "not installed"},
		{ubuntu + rhel, "managed", Choice{}, "networkmanager <nil>"},
		{ubuntu + rhel, "managed", Choice{Asked: Netplan}, "would fight"},
		{ubuntu + rhel, "managed\nprofile 1 /run/NetworkManager/system-connections/netplan-ib0.nmconnection", Choice{}, "already defined"},
		{debian, "", Choice{}, "ifupdown <nil>"},
		{debian, "stanza /etc/network/interfaces", Choice{TakeOver: true}, "would apply both"},
		{"has ifupdown", "", Choice{}, "would not read its file"},
		{rhel, theirs, Choice{}, "already defined by /etc/sysconfig"},
		{rhel, theirs, Choice{TakeOver: true}, "networkmanager <nil>"},
		{rhel, "managed\nprofile 1 /run/NetworkManager/system-connections/Wired connection 1.nmconnection", Choice{}, "networkmanager <nil>"},
		{rhel, "", Choice{Asked: NetworkManager}, "unmanaged"},
		{"", "", Choice{}, "has none of"},
	} {
		name, err := ParseHost(answerOf(c.host), "").Choose(ParseClaims("ib0", answerOf(c.claims)), c.choice)
		if got := fmt.Sprint(name, " ", err); !strings.Contains(got, c.want) {
			t.Errorf("%q, %q, %+v: got %q, want %q", c.host, c.claims, c.choice, got, c.want)
		}
	}
}

func TestDefinitions(t *testing.T) {
	link := Link{
		Name: "ib0.8001", InfiniBand: true, Parent: "ib0", PKey: 0x8001, Mode: "connected", MTU: 65520,
		Addresses: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/24"), netip.MustParsePrefix("fd00::1/64")},
	}
	for name, parts := range map[Name][]string{
		Netplan:  {"/etc/netplan/90-rdmarun-ib0.8001.yaml 600", `name: "ib0.8001"`, "mtu: 65520", "addresses:\n        - \"10.0.0.1/24\"\n        - \"fd00::1/64\"\n"},
		Networkd: {"[Match]\nName=ib0.8001\n", "MTUBytes=65520\n\n[Network]", "Address=10.0.0.1/24\nAddress=fd00::1/64\n"},
		NetworkManager: {
			".nmconnection 600", "[infiniband]\nmtu=65520\ntransport-mode=connected\nparent=ib0\np-key=32769\n",
			"[ipv4]\nmethod=manual\naddress1=10.0.0.1/24\n", "[ipv6]\nmethod=manual\naddress1=fd00::1/64\n",
		},
		Ifupdown: {"/interfaces.d/rdmarun-ib0_8001.cfg", "echo connected >/sys/class/net/ib0.8001/mode\n    mtu 65520\niface ib0.8001 inet6 static\n"},
	} {
		definition := name.Define(link, Host{Sourced: []string{"/etc/network/interfaces.d/*.cfg"}})
		got := definition.Path + " " + definition.Mode + "\n" + definition.Text
		for _, part := range append(parts, Header) {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %q:\n%s", name, part, got)
			}
		}
	}
}

// answerOf reads a fixture's lines of a key, a space and a value.
func answerOf(text string) answer.Answer {
	said := answer.Answer{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		said[key] = append(said[key], value)
	}
	return said
}
