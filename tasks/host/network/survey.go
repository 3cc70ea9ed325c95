package network

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/network/manager"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

var (
	//go:embed apply.sh
	applyScript string
	//go:embed survey.sh
	surveyScript string
)

// machine is a host's network as a whole.
type machine struct {
	managers   manager.Host
	systemd    bool
	interfaces []string
	ports      []rdmaPort
	addresses  []liveAddress
	// client is where the SSH session comes from, by a route of routeBits over routeInterface.
	client         netip.Addr
	routeBits      int
	routeInterface string
}

type rdmaPort struct{ device, number, netdev string }

type liveAddress struct {
	netip.Prefix
	netdev string
	// leased addresses come from DHCP or a router.
	leased bool
}

// linkState is one interface as it is now.
type linkState struct {
	exists, infiniBand, up, carrier, canConnect bool
	mtu, mostMTU                                int
	mode, master, upper                         string
}

// observed is what a host has for one rail.
type observed struct {
	// port is the parent of a partition's interface, and otherwise the same as link.
	link, port linkState
	claims     manager.Claims
	files      map[string]string
	enabled    bool
	// knobs has the live values, and lacking says why the others cannot be read.
	knobs, lacking Knobs
}

// survey asks about the host, and about any rails, in one round trip.
func survey(ctx context.Context, host *module.Host, rails []*rail) (machine, []observed, error) {
	sysroot, err := host.Sysroot()
	if err != nil {
		return machine{}, nil, err
	}
	var text strings.Builder
	text.WriteString(applyScript + surveyScript + manager.Survey + "root=" + transport.Quote(sysroot) + "\n")
	text.WriteString(script.Heading("host") + "survey_host\n")
	if len(rails) > 0 {
		text.WriteString(script.Heading("managers") + "survey_managers\n")
	}
	for _, r := range rails {
		text.WriteString(r.questions())
	}
	output, err := host.Output(ctx, "looking at the network", text.String()+script.Heading("end"))
	if err != nil {
		return machine{}, nil, err
	}
	sections := script.Sections(output)
	m := parseMachine(sections["host"])
	m.managers = manager.ParseHost(sections["managers"], sysroot)
	seen := make([]observed, len(rails))
	for i, r := range rails {
		seen[i] = r.answers(sections)
	}
	return m, seen, nil
}

func (r *rail) paths() []string {
	return append(manager.Paths(r.name), settingsPath(r.name), unitPath(r.name), applyPath)
}

func (r *rail) questions() string {
	ask := func(topic string, words ...string) string {
		return script.Heading(r.name+" "+topic) + transport.Quote(words...) + "\n"
	}
	port, conf := cmp.Or(r.parent, r.name), transport.Quote(settingsPath(r.name))
	var text strings.Builder
	text.WriteString(ask("link", "survey_link", r.name) + ask("port", "survey_link", port) + ask("claims", "survey_claims", r.name, port))
	text.WriteString(script.Heading(r.name+" unit") + transport.Quote("systemctl", "is-enabled", unitName(r.name)) + " 2>/dev/null\n")
	// The knobs of earlier tasks are read too.
	fmt.Fprintf(&text, "%s(net=%s; [ ! -e %s ] || load %[3]s\n", script.Heading(r.name+" knobs"), transport.Quote(r.name), conf)
	for _, key := range knobOrder {
		if wanted := r.Knobs[key]; wanted != "" {
			fmt.Fprintf(&text, "%s=%s\n", key, transport.Quote(wanted))
		}
		fmt.Fprintf(&text, "[ -z \"$%s\" ] || survey_knobs %[1]s\n", key)
	}
	text.WriteString(")\n")
	for _, path := range r.paths() {
		fmt.Fprintf(&text, "if [ -e %s ]; then %scat %[1]s || exit; fi\n", transport.Quote(path), script.Heading(path))
	}
	return text.String()
}

func (r *rail) answers(sections map[string]string) observed {
	seen := observed{
		link: parseLink(sections[r.name+" link"]), port: parseLink(sections[r.name+" port"]),
		claims:  manager.ParseClaims(r.name, sections[r.name+" claims"]),
		enabled: sections[r.name+" unit"] == "enabled\n",
		files:   map[string]string{}, knobs: Knobs{}, lacking: Knobs{},
	}
	for line := range strings.Lines(sections[r.name+" knobs"]) {
		key, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if verdict, text, _ := strings.Cut(rest, " "); verdict == "has" {
			seen.knobs[key] = text
		} else {
			seen.lacking[key] = cmp.Or(text, "it cannot be read")
		}
	}
	for _, path := range r.paths() {
		if content, exists := sections[path]; exists {
			seen.files[path] = content
		}
	}
	return seen
}

func parseLink(output string) linkState {
	const typeInfiniBand, flagUp, flagConnected = "32", 1, 0x80
	facts := map[string]string{}
	for line := range strings.Lines(output) {
		key, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		facts[key] = text
	}
	number := func(text string) int {
		n, _ := strconv.ParseInt(text, 0, 0) // What is unknown is zero, which matches no wish.
		return int(n)
	}
	// An IPoIB hardware address begins with the modes that the driver has.
	abilities, _, _ := strings.Cut(facts["address"], ":")
	return linkState{
		exists: facts["type"] != "", infiniBand: facts["type"] == typeInfiniBand,
		up: number(facts["flags"])&flagUp != 0, carrier: facts["carrier"] == "1",
		canConnect: number("0x"+abilities)&flagConnected != 0,
		mtu:        number(facts["mtu"]), mostMTU: number(facts["maxmtu"]),
		mode: facts["mode"], master: facts["master"], upper: facts["upper"],
	}
}

func parseMachine(output string) machine {
	var m machine
	for line := range strings.Lines(output) {
		// The padding stands in for words that a line lacks.
		words := append(strings.Fields(line), "", "", "", "", "")
		after := func(word string) string { return words[slices.Index(words, word)+1] }
		switch words[0] {
		case "systemd":
			m.systemd = true
		case "interface":
			m.interfaces = append(m.interfaces, words[1])
		case "port":
			m.ports = append(m.ports, rdmaPort{words[1], words[2], words[3]})
		case "address":
			if prefix, ok := parsePrefix(words[4]); ok && after("scope") == "global" {
				m.addresses = append(m.addresses, liveAddress{prefix, words[2], slices.Contains(words, "dynamic")})
			}
		case "client":
			client, _ := netip.ParseAddr(words[1])
			m.client = client.Unmap()
		case "route":
			m.routeInterface = after("dev")
			if prefix, ok := parsePrefix(words[1]); ok {
				m.routeBits = prefix.Bits()
			}
		}
	}
	return m
}

// parsePrefix also takes a bare address, as ip prints a host route.
func parsePrefix(text string) (netip.Prefix, bool) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(ip, ip.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}

// addressesOf returns all of an interface's addresses, and those that are not leased.
func (m machine) addressesOf(name string) (all, fixed []netip.Prefix) {
	for _, address := range m.addresses {
		if address.netdev != name {
			continue
		}
		if all = append(all, address.Prefix); !address.leased {
			fixed = append(fixed, address.Prefix)
		}
	}
	return all, fixed
}
