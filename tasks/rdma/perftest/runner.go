package perftest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
	"rdmarun/tasks/rdma/topology"
)

// mostAttempts allows for four addresses and a port taken twice.
const mostAttempts = 6

// clockAttempts is lower, as each of them takes a whole test.
const clockAttempts = 3

// roundTick is the unit in which round.sh waits.
const roundTick = 50 * time.Millisecond

// timeouts holds the waits that no argument sets.
type timeouts struct {
	// listen is for a server to start, and answer for a host to show that it is alive.
	listen, answer time.Duration
	// socket is how long a server's socket is looked for before its client tries anyway.
	socket time.Duration
	// linger is for a server to end by itself after its client.
	linger time.Duration
	// exit is for a killed program to go: one stalled on rxe takes 15 s.
	exit time.Duration
}

func defaultTimeouts() timeouts {
	return timeouts{listen: 20 * time.Second, answer: 15 * time.Second, socket: 10 * time.Second, linger: 2 * time.Second, exit: time.Minute}
}

// runner runs the rounds of one task.
type runner struct {
	hosts    map[string]*host
	progress record.Progress
	// round is the number of the next round.
	round int
	ports portRange
	wait  timeouts
	// timeout is that of the series under way.
	timeout  time.Duration
	switches *topology.Watch
}

func newRunner(hosts []*host, fleet module.Fleet, switches *topology.Watch, ports portRange, wait timeouts) *runner {
	r := &runner{hosts: map[string]*host{}, progress: fleet.Progress, round: fleet.Known.LastRound + 1, ports: ports, wait: wait, switches: switches}
	// Hosts that share TCP ports would all pick the same one, and a client could reach the wrong server.
	taken := map[string]int{}
	for _, h := range hosts {
		if h.Err == nil {
			r.hosts[h.Name], h.unanswered = h, map[string]bool{}
			h.firstPort = ports.first + taken[h.sharedNetwork()]%max(1, ports.last-ports.first+2-max(1, len(h.facts.Ports)))
			taken[h.sharedNetwork()] += len(h.facts.Ports)
		}
	}
	return r
}

// runSize tests one message size under its first variant, and compares the others with that.
func (r *runner) runSize(ctx context.Context, account *perftest.Task, variants []seriesPlan) {
	base, worthwhile := account.Start(variants[0].Rules)
	if !worthwhile || ctx.Err() != nil {
		return
	}
	r.complete(ctx, account, base, variants[0])
	account.Enter(base)
	for _, variant := range variants[1:] {
		if s, worthwhile := account.Variant(base, variant.Rules); worthwhile && ctx.Err() == nil {
			r.complete(ctx, account, s, variant)
			account.Compare(base, s)
		}
	}
}

// complete runs a series' rounds until it wants no more, or ctx ends.
func (r *runner) complete(ctx context.Context, account *perftest.Task, s *perftest.Tester, series seriesPlan) {
	withdraw := func() {
		reasons := map[string]string{}
		for name, h := range r.hosts {
			reasons[name] = h.whyOut()
		}
		s.Withdraw(reasons)
	}
	withdraw()
	r.timeout = series.timeout
	for next, more := s.Next(); more; next, more = s.Next() {
		if next.Reread {
			routes := r.switches.Reread(ctx)
			s.Reroute(routes)
			account.Reroute(routes)
			continue
		}
		seconds := slices.Max(lists.Map(next.Pairs, func(pair perftest.Pair) int { return cmp.Or(pair.Seconds, series.Settings.Seconds) }))
		round := record.Round{Number: r.round, Purpose: next.Purpose, Tests: len(next.Pairs), Seconds: float64(seconds), Planned: s.Planned()}
		r.round++
		r.progress.RoundStarted(round)
		meter := r.startMeter(ctx, next)
		outcomes := r.runCounted(ctx, next.Pairs, series)
		if ctx.Err() != nil {
			s.Interrupt()
			r.progress.RoundFinished(round, nil)
			return
		}
		r.yieldToJobs(ctx, outcomes)
		tests := s.Record(round.Number, outcomes)
		if next.Metered {
			s.Meter(meter())
		}
		if series.Pattern == perftest.Soak {
			account.Add(r.switches.Errors(ctx, time.Now()))
		}
		withdraw()
		r.progress.RoundFinished(round, tests)
	}
}

func (h *host) whyOut() string {
	if h.stuck && h.Err == nil {
		return "a perftest on the host did not end when killed"
	}
	return h.WhyOut()
}

// test is one pair's part of a round, over all the attempts to start it.
type test struct {
	perftest.Pair
	settings               tool.Settings
	clientHost, serverHost *host
	clientEnd, serverEnd   tool.End
	// addresses are those still to try, and lowestPort is past any port that was taken.
	addresses  []string
	lowestPort int
	attempts   int

	// These are of the latest attempt.
	client, server *process
	began          time.Time
	// started is set if the client was run, and dialing if its TCP connection went unanswered.
	started, dialing bool
}

func (r *runner) runRound(ctx context.Context, pairs []perftest.Pair, s seriesPlan) []perftest.Measurement {
	outcomes := make([]perftest.Measurement, len(pairs))
	index := map[*test]int{}
	var pending []*test
	for i, pair := range pairs {
		t, err := r.newTest(pair, s)
		if err != nil {
			outcomes[i] = notStarted(pair, err)
			continue
		}
		index[t], pending = i, append(pending, t)
	}
	for len(pending) > 0 && ctx.Err() == nil {
		r.attempt(ctx, pending)
		pending = slices.DeleteFunc(pending, func(t *test) bool {
			outcomes[index[t]] = t.outcome(r.timeout)
			return !t.prepareRetry(outcomes[index[t]])
		})
	}
	return outcomes
}

func (r *runner) newTest(pair perftest.Pair, s seriesPlan) (t *test, err error) {
	t = &test{Pair: pair, clientHost: r.hosts[pair.Client.Host], serverHost: r.hosts[pair.Server.Host]}
	if t.clientEnd, err = t.clientHost.end(pair.Client, s); err != nil {
		return nil, err
	}
	if t.serverEnd, err = t.serverHost.end(pair.Server, s); err != nil {
		return nil, err
	}
	settings := s.Settings
	settings.QueuePairs = cmp.Or(settings.QueuePairs, tool.DefaultQueuePairs(min(pair.Client.DataGbps(), pair.Server.DataGbps())))
	if settings.Seconds, settings.FlowLabel = cmp.Or(pair.Seconds, settings.Seconds), pair.FlowLabel; pair.OneQueuePair {
		settings.QueuePairs = 1
	}
	settings.ConnectionManager = settings.ConnectionManager || pair.Server.IWARP
	// Where sysfs shows no GID at all, the choice is perftest's.
	shown := len(pair.Client.GIDs)+len(pair.Server.GIDs) > 0
	if pair.Server.LinkLayer == rdma.Ethernet && !pair.Server.IWARP && shown && !settings.Extra.Has("-x") {
		ofClient, ofServer, ok := rdma.ChooseGIDs(pair.Client, pair.Server)
		if !ok {
			return nil, fmt.Errorf("%s and %s have no GIDs of the same IP and RoCE versions: give both an IP address", pair.Client.ID(), pair.Server.ID())
		}
		t.clientEnd.GID, t.serverEnd.GID = ofClient.Index, ofServer.Index
	}
	// rdma_cm takes the partition of the address.
	if settings.ListensOnTCP() && !settings.Extra.Has("--pkey_index") {
		var ok bool
		if t.clientEnd.PKey, t.serverEnd.PKey, ok = rdma.ChoosePKeys(pair.Client, pair.Server); !ok {
			return nil, errNoPartition
		}
	}
	t.settings, t.lowestPort = settings, t.serverHost.firstPort
	switch {
	case !settings.ListensOnTCP():
		t.addresses = ownAddress(pair.Server)
	case t.clientHost == t.serverHost:
		t.addresses = []string{"127.0.0.1"}
	default:
		t.addresses = t.serverHost.controlAddresses(pair.Server, t.clientHost)
	}
	if len(t.addresses) == 0 {
		return nil, fmt.Errorf("%s has no IP address for the client to connect to", pair.Server.ID())
	}
	t.addresses = slices.DeleteFunc(t.addresses, func(address string) bool {
		lack := t.versionsLack(address)
		err = cmp.Or(lack, err)
		return lack != nil
	})
	if len(t.addresses) == 0 {
		return nil, err
	}
	return t, nil
}

// versionsLack returns an error if either end's perftest is too old for the test at this address.
func (t *test) versionsLack(address string) error {
	settings := t.settings
	settings.IPv6Control = strings.Contains(address, ":")
	for _, h := range []*host{t.clientHost, t.serverHost} {
		if err := h.version().Lacks(settings); err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	return nil
}

// prepareRetry reports whether the test failed to start in a way that another attempt may fix.
func (t *test) prepareRetry(outcome perftest.Measurement) bool {
	t.attempts++
	switch {
	case t.attempts == mostAttempts || t.clientHost.whyOut() != "" || t.serverHost.whyOut() != "":
		return false
	case outcome.Cause.Kind == tool.PortTaken:
		t.lowestPort = t.server.port + 1
		return true
	case outcome.Cause.Kind == tool.Clock:
		return t.attempts < clockAttempts
	case outcome.Cause.Kind == tool.NoConnection:
		t.serverHost.unanswered[t.addresses[0]] = true
		t.addresses = t.addresses[1:]
		return len(t.addresses) > 0
	default:
		// Nothing shows when an rdma_cm server is ready, so the client may have come too soon.
		return t.attempts == 1 && !t.settings.ListensOnTCP() && outcome.Cause.Kind == tool.Path && t.client.ended()
	}
}
