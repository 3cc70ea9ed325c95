package mellanox

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// parameter is one of mlxconfig's. It has labels for its values, or else a greatest one.
type parameter struct {
	name          string
	labels        map[int]string
	most, initial int
}

func (p parameter) show(n int) string {
	if label, ok := p.labels[n]; ok {
		return fmt.Sprintf("%s(%d)", label, n)
	}
	return strconv.Itoa(n)
}

func (p parameter) parse(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 0, 16)
	for number, label := range p.labels {
		if strings.EqualFold(label, text) || err == nil && number == int(n) {
			return number, true
		}
	}
	return int(n), err == nil && p.labels == nil && int(n) <= p.most
}

// storedSettings holds what differs from a device's initial values.
type storedSettings struct{ Current, Next map[string]int }

func settingsFile(device string) string { return "settings-" + url.PathEscape(device) }

func (h Host) settings(device string) storedSettings {
	stored := storedSettings{Current: map[string]int{}, Next: map[string]int{}}
	_ = json.Unmarshal([]byte(h.read(settingsFile(device))), &stored) // There is no file until a value is set.
	return stored
}

func (h Host) store(device string, stored storedSettings) error {
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return h.write(settingsFile(device), string(text))
}

// loadSettings changes what mlxconfig calls current. The host's ports stay as they were.
func (h Host) loadSettings(card Card) error {
	stored := h.settings(card.Slot)
	if maps.Equal(stored.Current, stored.Next) {
		return nil
	}
	return h.store(card.Slot, storedSettings{Current: stored.Next, Next: stored.Next})
}

// parameters returns those of a device, and the name that they are stored under.
func (p *process) parameters(device string) (key string, parameters []parameter) {
	if device != "" && device == p.Switch {
		parameters = []parameter{{name: "SPLIT_MODE", labels: map[int]string{0: "NO_SPLIT_SUPPORT", 1: "SPLIT_2X"}}}
		for port := 1; port <= switchPorts; port++ {
			parameters = append(parameters, parameter{name: fmt.Sprintf("SPLIT_PORT[%d]", port), labels: map[int]string{0: "NO_SPLIT", 1: "SPLIT_2X"}})
		}
		return device, parameters
	}
	card, found := p.findCard(device)
	if !found || card.Burning || card.Bricked {
		return "", nil
	}
	parameters = []parameter{{name: "NUM_OF_VFS", most: 127}, {name: "SRIOV_EN", labels: map[int]string{0: "False", 1: "True"}}}
	for i, address := range slices.Sorted(maps.Keys(card.devices)) {
		link := parameter{name: fmt.Sprint("LINK_TYPE_P", i+1), labels: map[int]string{1: "IB", 2: "ETH"}, initial: 1}
		if readLine(filepath.Join(card.devices[address], "ports/1/link_layer")) == "Ethernet" {
			link.initial = 2
		}
		if !p.FixedLinkType {
			parameters = append(parameters, link)
		}
	}
	return card.Slot, parameters
}

const (
	switchPorts  = 64
	configFailed = 3
)

func (p *process) config() int {
	var device string
	var yes, verbose, printVersion bool
	words, err := p.options(func(flags *flag.FlagSet) {
		flags.StringVar(&device, "d", "", "")
		flags.BoolVar(&yes, "y", false, "")
		flags.BoolVar(&verbose, "e", false, "")
		flags.BoolVar(&printVersion, "v", false, "")
	})
	key, parameters := p.parameters(device)
	switch {
	case printVersion:
		return p.exitf(0, "%s, mstflint 4.21.0, Git SHA Hash: N/A", p.name)
	case err != nil || len(words) == 0:
		return p.exitf(configFailed, "-E- No command found. For more information please read the help message")
	case parameters == nil:
		return p.exitf(configFailed, "-E- Failed to open the device")
	}
	p.sayf("\nDevice #1:\n----------\n\n%-16s%s\n", "Device:", device)
	switch words[0] {
	case "q", "query":
		return p.querySettings(p.settings(key), parameters, words[1:], verbose)
	case "s", "set":
		return p.setSettings(key, parameters, words[1:], yes)
	case "i", "show_confs":
		for _, known := range parameters {
			name, _, _ := strings.Cut(known.name, "[")
			values := "NUM"
			if known.labels != nil {
				values = strings.Join(slices.Sorted(maps.Values(known.labels)), "|")
			}
			p.sayf("%20s%s=<%s>", "", name, values)
		}
		return 0
	}
	return p.exitf(configFailed, "-E- Unknown command %s", words[0])
}

func (p parameter) in(values map[string]int) int {
	if n, ok := values[p.name]; ok {
		return n
	}
	return p.initial
}

func (p *process) querySettings(stored storedSettings, parameters []parameter, names []string, verbose bool) int {
	for _, name := range names {
		if !slices.ContainsFunc(parameters, func(known parameter) bool { return known.name == name }) {
			return p.exitf(configFailed, "-E- The Device doesn't support %s parameter", name)
		}
	}
	row := func(mark, name string, cells ...string) {
		if !verbose {
			mark, cells = " ", cells[2:]
		}
		fmt.Fprintf(p.stdout, "%-9s%-36s", mark, name)
		for _, cell := range cells {
			fmt.Fprintf(p.stdout, "%-15s ", cell)
		}
		p.sayf("")
	}
	if verbose {
		p.sayf("%-16s%36s%16s%18s", "Configurations:", "Default", "Current", "Next Boot")
	} else {
		p.sayf("%-16s%38s", "Configurations:", "Next Boot")
	}
	for _, known := range parameters {
		current, next, mark := known.in(stored.Current), known.in(stored.Next), " "
		if next != current || next != known.initial {
			mark = "*"
		}
		array, index, isElement := strings.Cut(known.name, "[")
		if slices.Contains(names, known.name) || len(names) == 0 && !isElement {
			row(mark, known.name, known.show(known.initial), known.show(current), known.show(next))
		} else if len(names) == 0 && index == "1]" {
			row(" ", array, slices.Repeat([]string{fmt.Sprintf("Array[1..%d]", switchPorts)}, 3)...)
		}
	}
	return 0
}

func (p *process) setSettings(key string, parameters []parameter, assignments []string, yes bool) int {
	stored := p.settings(key)
	for _, assignment := range assignments {
		name, text, _ := strings.Cut(assignment, "=")
		i := slices.IndexFunc(parameters, func(known parameter) bool { return known.name == name })
		if i < 0 {
			return p.exitf(configFailed, "-E- The Device doesn't support %s parameter", name)
		}
		n, ok := parameters[i].parse(text)
		if !ok {
			return p.exitf(configFailed, "-E- Unknown value %s", text)
		}
		stored.Next[name] = n
	}
	if !yes && !p.agrees("\n Apply new Configuration? (y/n) [n] : ") {
		return p.exitf(1, "-E- Aborted by user.")
	}
	if err := p.store(key, stored); err != nil {
		return p.finish(err)
	}
	return p.exitf(0, "Applying... Done!\n-I- Please reboot machine to load new configurations.")
}
