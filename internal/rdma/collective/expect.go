package collective

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// Host is one that can take part.
type Host struct {
	// Name is the inventory's, and Node the one that it calls itself, without a domain.
	Name, Node string
	// Kind is equal for hosts that can run in one job.
	Kind string
	// Ports serve its GPUs, of which it uses Ranks. Apart is set where none of them shares a PCIe switch with a GPU.
	Ports []*rdma.Port
	Ranks int
	Apart bool
	// Switch is that of its first port, and Interface the one by which other hosts reach it. Either may be unknown.
	Switch, Interface string
	// Faulty is set where the run knows of a failure that could slow it.
	Faulty bool
	// Given are the user's variables, and Login those that its login has.
	// Config is all that NCCL reads from files, and SystemConfig the part from /etc/nccl.conf.
	Given, Login, Config, SystemConfig Variables
}

// Scope is what a test spans.
type Scope string

// The scopes, in the order that they run.
const (
	Pair    Scope = "pair"
	Switch  Scope = "switch"
	Cluster Scope = "cluster"
	Alone   Scope = record.ScopeHost
	Job     Scope = record.ScopeJob
)

// network reports whether the scope keeps NVLink out.
func (s Scope) network() bool { return s != Alone && s != Job }

// Collectives lists those of nccl-tests. The first five form rings.
var Collectives = []string{"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "alltoall", "sendrecv", "gather", "scatter"}

// Rules say what to run, and what to hold it to.
type Rules struct {
	Collective string
	// Size, if set, replaces each scope's own, and MinGbps the thresholds that follow from the ports.
	Size       int
	Iterations int
	MinGbps    float64
	Baselines  record.Baselines
}

func (r Rules) tool() string { return r.Collective + "_perf" }

// Group is the hosts of one test.
type Group struct {
	Scope Scope
	Hosts []*Host
	// Size is the largest message, and Seconds how long healthy hosts should take.
	Size    int
	Seconds float64
}

// SmallestSize is the least message whose figure shows the network and not the start of a kernel.
const SmallestSize = 64 << 20

const (
	// A ring gets 92 to 96% of line rate, and about two thirds where its data crosses the processor.
	usualShare, apartShare = 0.75, 0.55
	// peerShare is of the usual pair, and aloneShare of the usual host.
	peerShare, aloneShare = 0.9, 0.8
	// stepSeconds is the wait in each step of a ring.
	stepSeconds = 5e-6
	fewestPeers = 3
)

func (r Rules) group(scope Scope, hosts []*Host) Group {
	const gib = 1 << 30
	g := Group{Scope: scope, Hosts: hosts, Size: 8 * gib}
	if scope.network() {
		g.Size = min(g.Size, max(gib, 16<<20<<bits.Len(uint(len(hosts)-1))))
	}
	g.Size = cmp.Or(r.Size, g.Size)
	rings := 1
	if scope.network() {
		rings = hosts[0].Ranks
	}
	// The test runs two sizes, out of place and in place, with some rounds to warm up and to check.
	const slowestGbps = 25
	g.Seconds = 2 * 1.25 * float64(r.Iterations+4) * 2 * float64(rings) * 8 * float64(g.Size) / 1e9 / cmp.Or(g.ceiling(), slowestGbps)
	return g
}

// ceiling is what the host's ports carry, as its ranks share them. It is 0 if unknown.
func (h *Host) ceiling() float64 {
	slowest := slices.Min(lists.Map(h.Ports, func(port *rdma.Port) float64 { return port.Ceiling().Gbps }))
	return slowest * float64(h.Ranks) / float64((h.Ranks+len(h.Ports)-1)/len(h.Ports))
}

// farGPUs reports whether some GPUs must reach a card through the processor.
func (h *Host) farGPUs() bool { return h.Apart || 2*len(h.Ports) < h.Ranks }

// ceiling leaves out the hosts that have a known fault, which must not lower their own threshold.
func (g Group) ceiling() float64 {
	hosts := lists.Filter(g.Hosts, func(h *Host) bool { return !h.Faulty })
	if len(hosts) == 0 {
		hosts = g.Hosts
	}
	return slices.Min(lists.Map(hosts, (*Host).ceiling))
}

// floor is the least that the group's ports should give, or 0 if there is no telling. rings is how many ran side
// by side, and aloneGbps is what the GPUs of one host reach among themselves, or 0.
func (r Rules) floor(g Group, rings, size int, aloneGbps float64) float64 {
	oneSwitch := g.Hosts[0].Switch != "" && !slices.ContainsFunc(g.Hosts, func(h *Host) bool { return h.Switch != g.Hosts[0].Switch })
	ceiling, share := g.ceiling(), usualShare
	switch inRing := slices.Index(Collectives, r.Collective) < 5; {
	case g.Scope == Alone:
		return 0
	case r.MinGbps > 0:
		return r.MinGbps
	case ceiling == 0, !inRing && (g.Scope == Job || g.Scope == Cluster && !oneSwitch):
		return 0 // Such traffic is held to what the links between switches allow, which no port tells.
	case g.Scope == Job:
		ceiling, share = min(ceiling, cmp.Or(aloneGbps, ceiling)), apartShare
	case slices.ContainsFunc(g.Hosts, (*Host).farGPUs):
		share = apartShare
	}
	ranks := float64(len(g.Hosts)*g.Hosts[0].Ranks) / float64(rings)
	step := 8 * float64(size) / ranks / (1e9 * ceiling / float64(rings))
	return share * ceiling * step / (step + stepSeconds)
}

// key is equal for tests whose figures compare. A baseline is found by it, so its form must not change.
func (r Rules) key(g Group, ports int, given Variables) string {
	words := []string{r.tool(), fmt.Sprint("scope=", g.Scope), fmt.Sprint("size=", g.Size), fmt.Sprint("ranks=", g.Hosts[0].Ranks), fmt.Sprint("ports=", ports)}
	if g.Scope == Cluster || g.Scope == Job {
		// One host that is away must not cost the others their baseline.
		words = append(words, fmt.Sprint("hosts<=", 1<<bits.Len(uint(len(g.Hosts)-1))))
	}
	return strings.Join(append(words, given.Masked().Words()...), " ")
}

// baseline is the lowest of a pair's, or the median of a larger group's. A Figure of 0 is none.
func (r Rules) baseline(g Group, key string) record.Baseline {
	all := lists.Map(g.Hosts, func(h *Host) record.Baseline {
		return r.Baselines[key][record.Participant{Port: h.Name, Measure: record.MeasureBus}]
	})
	figure := func(b record.Baseline) float64 { return b.Figure }
	if g.Scope != Pair {
		return lists.Median(all, figure)
	}
	// A new host is held to its partner's.
	if known := lists.Filter(all, func(b record.Baseline) bool { return b.Figure > 0 }); len(known) > 0 {
		all = known
	}
	return slices.MinFunc(all, func(a, b record.Baseline) int { return cmp.Compare(a.Figure, b.Figure) })
}
