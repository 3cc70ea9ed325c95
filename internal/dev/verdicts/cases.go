package main

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/sim/hardware"
)

// A share is how much of a cluster a fault strikes.
type share string

const (
	onePort   share = "port"
	oneHost   share = "host"
	wholeRail share = "rail"
	mostHosts share = "most"
	allHosts  share = "all"
	// These are one port, or none, of a fabric with several racks.
	static   share = "racks"
	adaptive share = "adaptive"
)

// Such a fabric has two full racks and half of a third.
const hostsPerLeaf, hostsInRacks = 4, 10

// inRacks reports whether the fault lies between the switches.
func inRacks(kind hardware.FaultKind) bool {
	return kind.OnCable() || kind == hardware.TablesTruncated || kind == hardware.RoutesChange
}

func sharesOf(kind hardware.FaultKind) []share {
	switch {
	case kind == "":
		return []share{"", static, adaptive}
	case kind == hardware.SlowUplink:
		return []share{onePort, oneHost, wholeRail, mostHosts, allHosts, adaptive}
	case kind == hardware.SlowUplinkSend, kind == hardware.SlowUplinkReceive, kind == hardware.SlowSpine:
		return []share{onePort, adaptive}
	case inRacks(kind):
		return []share{onePort}
	case kind.OnHost():
		return []share{oneHost, mostHosts, allHosts}
	case kind == hardware.Slow, kind == hardware.Dead: // A port's fault must not be taken for its uplink's.
		return []share{onePort, oneHost, wholeRail, mostHosts, allHosts, static, adaptive}
	}
	return []share{onePort, oneHost, wholeRail, mostHosts, allHosts}
}

// Most of eight hosts leaves the three healthy partners that a proof takes.
const usualHosts = 8

// hostsFor gives a fault that shows in a host fewer of them, since each must be drawn anew.
func hostsFor(model hardware.Model, kind hardware.FaultKind) int {
	alone := scenario{model: model, kind: kind, hosts: 1}
	sound, _ := alone.build(nil) // place reports any error.
	struck, err := alone.build([]string{hardware.Everywhere})
	if err == nil && reflect.DeepEqual(atRest(*sound[0]), atRest(*struck[0])) {
		return usualHosts
	}
	return usualHosts / 2
}

// scenario is one machine with one fault at one share, or with none.
type scenario struct {
	model  hardware.Model
	kind   hardware.FaultKind
	share  share
	hosts  int
	layout hardware.Layout
	// places are where the fault is planted.
	places []string
}

func newScenario(model hardware.Model, kind hardware.FaultKind, spread share) scenario {
	s := scenario{model: model, kind: kind, share: spread, hosts: usualHosts}
	if inRacks(kind) || spread == static || spread == adaptive {
		s.hosts, s.layout = hostsInRacks, hardware.Layout{HostsPerLeaf: hostsPerLeaf, Adaptive: spread == adaptive}
	} else if kind != "" {
		s.hosts = hostsFor(model, kind)
	}
	return s
}

func (s scenario) name() string {
	return strings.TrimSuffix(fmt.Sprintf("%s/%s/%s", s.model.Name, cmp.Or(s.kind, "healthy"), s.share), "/")
}

// onePort reports whether the fault was planted at a single port.
func (s scenario) onePort() bool {
	return s.share == onePort || s.share == static || s.share == adaptive
}

func (s scenario) build(places []string) ([]*hardware.Machine, error) {
	faults := lists.Map(places, func(place string) hardware.Fault { return hardware.Fault{Kind: s.kind, At: place} })
	return hardware.Description{Hosts: s.model.Hosts(s.hosts), Faults: faults, Layout: s.layout}.Build()
}

// command starts the same cluster in the simulator.
func (s scenario) command() string {
	words := []string{fmt.Sprintf("rdmasim up --machine %s --hosts %d", s.model.Name, s.hosts)}
	if s.layout.HostsPerLeaf > 0 {
		words = append(words, fmt.Sprint("--hosts-per-leaf ", s.layout.HostsPerLeaf))
	}
	if s.layout.Adaptive {
		words = append(words, "--adaptive-routing")
	}
	for _, place := range s.places {
		words = append(words, fmt.Sprintf("--fault %s:%s", s.kind, place))
	}
	return strings.Join(words, " ")
}

// scenarios lists a machine's: the healthy ones, and then each fault that it can have.
func scenarios(model hardware.Model, seed uint64, chosen func(name string) bool) ([]scenario, error) {
	var all []scenario
	for _, kind := range append([]hardware.FaultKind{""}, hardware.Kinds()...) {
		for _, share := range sharesOf(kind) {
			s := newScenario(model, kind, share)
			if !chosen(s.name()) {
				continue
			}
			if err := s.place(seed); err == nil {
				all = append(all, s)
			} else if !errors.Is(err, hardware.ErrNoMeaning) {
				return nil, fmt.Errorf("%s: %w", s.name(), err)
			}
		}
	}
	return all, nil
}

// place draws the places. They depend on the machine, the fault and the seed alone, so
// a case is the same in any company, and the shares of a fault have hosts in common.
func (s *scenario) place(seed uint64) error {
	if s.kind == "" {
		return nil
	}
	name := fnv.New64a()
	fmt.Fprint(name, s.model.Name, s.kind)
	random := rand.New(rand.NewPCG(seed, name.Sum64()))
	machines, err := s.build(nil)
	if err != nil {
		return err
	}
	if s.layout.Adaptive { // Only a full rack can fill its uplinks.
		machines = machines[:len(machines)-len(machines)%hostsPerLeaf]
	}
	random.Shuffle(len(machines), func(i, j int) { machines[i], machines[j] = machines[j], machines[i] })
	ports := lists.Filter(machines[0].Ports, func(p *hardware.Port) bool { return p.Role == hardware.Fabric })
	port := ports[random.IntN(len(ports))]
	s.places = map[share][]string{
		onePort: {port.ID()}, static: {port.ID()}, adaptive: {port.ID()},
		oneHost: {port.Host}, wholeRail: {hardware.Everywhere + strings.TrimPrefix(port.ID(), port.Host)},
		mostHosts: lists.Map(machines[:len(machines)/2+1], func(m *hardware.Machine) string { return m.Name }), allHosts: {hardware.Everywhere},
	}[s.share]
	slices.Sort(s.places)
	_, err = s.build(s.places)
	return err
}
