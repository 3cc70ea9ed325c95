package nccl

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/collective"
	"rdmarun/internal/record"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/traffic"
	"rdmarun/transport"
)

// answerWait is for a host to show that it is alive.
const answerWait = 15 * time.Second

// runner runs the rounds of one collective on hosts of one kind.
type runner struct {
	*task
	collective string
	byPeer     map[*collective.Host]*host
}

func (r *runner) complete(ctx context.Context, hosts []*host, rules collective.Rules) *collective.Tester {
	tester := collective.New(peersOf(hosts), rules)
	for _, h := range hosts {
		r.byPeer[&h.peer] = h
		// A rank that was killed takes seconds to let go of its card, and must not pass for someone's job.
		h.IdlePrograms = append(slices.Clip(h.IdlePrograms), path.Base(h.found.Text("program/"+r.collective)))
	}
	withdraw := func() {
		for _, h := range lists.Filter(hosts, func(h *host) bool { return h.WhyOut() != "" }) {
			tester.Withdraw(&h.peer, h.WhyOut())
		}
	}
	for withdraw(); ctx.Err() == nil; withdraw() {
		next, more := tester.Next()
		if !more {
			break
		}
		r.learnt.LastRound++
		round := record.Round{Number: r.learnt.LastRound, Purpose: next.Purpose, Tests: len(next.Groups), Seconds: next.Groups[0].Seconds}
		r.fleet.Progress.RoundStarted(round)
		outcomes := lists.Map(next.Groups, func(g collective.Group) *collective.Outcome { return &collective.Outcome{Group: g} })
		module.InParallel(outcomes, func(o *collective.Outcome) { r.run(ctx, o) })
		// A job may also have begun on a host that had no test.
		traffic.LookAgain(ctx, guardsOf(hosts), answerWait)
		if ctx.Err() != nil {
			r.fleet.Progress.RoundFinished(round, nil)
			for _, h := range hosts {
				tester.Withdraw(&h.peer, "the run ended before its collectives did")
			}
			break
		}
		tests := tester.Record(round.Number, lists.Map(outcomes, r.settle))
		r.learnt.Tests = append(r.learnt.Tests, tests...)
		r.fleet.Progress.RoundFinished(round, tests)
	}
	return tester
}

// run runs one test between two readings of its ports' counters.
func (r *runner) run(ctx context.Context, o *collective.Outcome) {
	hosts := lists.Map(o.Hosts, func(peer *collective.Host) *host { return r.byPeer[peer] })
	before := readTraffic(ctx, hosts)
	j := &job{runner: r, Outcome: o, hosts: hosts, secrets: secretsOf(hosts)}
	// The slowest rank's time is the one that shows a slow rail. Builds before 2.11 cannot be asked for it.
	if j.launch(ctx, "-a", "3"); o.Output.Usage && o.Output.Jobs == 0 {
		j.launch(ctx)
	}
	o.Moved = map[*rdma.Port]uint64{}
	for port, count := range readTraffic(ctx, hosts) {
		if earlier, known := before[port]; known && count >= earlier {
			o.Moved[port] = count - earlier
		}
	}
}

// settle voids a test that one of its hosts has left.
func (r *runner) settle(o *collective.Outcome) collective.Outcome {
	for _, peer := range o.Hosts {
		if why := r.byPeer[peer].WhyOut(); why != "" && o.Void == "" {
			o.Void = peer.Name + " left the test: " + why
		}
	}
	return *o
}

// The port counters count words of four bytes. Some makes have only their own.
var trafficCounters = map[string]uint64{"counters/port_xmit_data": 4, "counters/port_rcv_data": 4, "hw_counters/tx_bytes": 1, "hw_counters/rx_bytes": 1}

// readTraffic returns the bytes that each port has sent and received. It also finds the hosts that have stopped answering.
func readTraffic(ctx context.Context, hosts []*host) map[*rdma.Port]uint64 {
	var mutex sync.Mutex
	counts := map[*rdma.Port]uint64{}
	module.InParallel(hosts, func(h *host) {
		var text strings.Builder
		text.WriteString(answer.Writer + script.Assign("folder", h.Root+"/sys/class/infiniband"))
		for _, port := range h.peer.Ports {
			for file := range trafficCounters {
				fmt.Fprintf(&text, "read -r count 2>/dev/null <\"$folder\"/%s && say %s \"$count\"\n",
					transport.Quote(fmt.Sprintf("%s/ports/%d/%s", port.Device, port.Number, file)), transport.Quote(port.Name()+" "+file))
			}
		}
		limited, cancel := context.WithTimeout(ctx, 4*answerWait)
		defer cancel()
		result, err := h.Run(limited, transport.Command{Script: text.String(), Brief: true})
		if err != nil && ctx.Err() == nil && h.Err == nil {
			h.Err = module.UnreachableError("it stopped answering: " + strings.TrimPrefix(err.Error(), "context "))
		}
		said := answer.Parse(string(result.Stdout))
		mutex.Lock()
		defer mutex.Unlock()
		for _, port := range h.peer.Ports {
			for file, unit := range trafficCounters {
				// An old card's counter sticks at 32 bits.
				if count, err := strconv.ParseUint(said.Line(port.Name()+" "+file), 10, 64); err == nil && count != math.MaxUint32 {
					counts[port] += count * unit
				}
			}
		}
	})
	return counts
}
