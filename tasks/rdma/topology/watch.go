package topology

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// A Watch lets a later task look at the switches again, through the hosts and as the user that discovered them.
// One that no rdma_topology task came before knows no switch.
type Watch struct {
	*memory
	// errors has the reading that Errors last took of each subnet.
	errors map[*subnet]*topology.Reading
}

// NewWatch returns that of the run.
func NewWatch(memo *module.Memo) *Watch {
	return &Watch{memory: remember(memo), errors: map[*subnet]*topology.Reading{}}
}

// Routes returns the routes as they were last read, or nil.
func (w *Watch) Routes() *topology.Routes { return w.routes }

// each asks the subnets for which applies is true, and joins their answers.
func each[K comparable, V any](w *Watch, applies func(*subnet) bool, ask func(*subnet) map[K]V) map[K]V {
	var mutex sync.Mutex
	all := map[K]V{}
	module.InParallel(lists.Filter(w.subnets, applies), func(s *subnet) {
		answer := ask(s)
		mutex.Lock()
		defer mutex.Unlock()
		maps.Copy(all, answer)
	})
	return all
}

// Reread returns the routes as they are now. A table that cannot be read again is taken to stand.
func (w *Watch) Reread(ctx context.Context) *topology.Routes {
	w.routes = w.routes.With(each(w, (*subnet).routed, func(s *subnet) map[topology.GUID][]uint8 { return s.readTables(ctx) }))
	return w.routes
}

// Sent returns each switch port's PortXmitData, where that can be read.
func (w *Watch) Sent(ctx context.Context) map[topology.End]uint64 {
	return w.counts(ctx, "PortXmitData", "--counters")
}

// Waited returns each switch port's PortXmitWait, unless that is zero.
func (w *Watch) Waited(ctx context.Context) map[topology.End]uint64 {
	return w.counts(ctx, "PortXmitWait", noThresholds...)
}

func (w *Watch) counts(ctx context.Context, name string, words ...string) map[topology.End]uint64 {
	return each(w, (*subnet).routed, func(s *subnet) (counts map[topology.End]uint64) {
		s.learn("the switches' "+name, "ibqueryerrors", func(from scout) error {
			result, err := from.queryCounters(ctx, words...)
			counts = topology.PortCounts(string(result.Stdout), name)
			return err
		})
		return counts
	})
}

// Loads returns what each switch port has sent and waited. One that is absent is unknown.
func (w *Watch) Loads(ctx context.Context) map[topology.End]topology.Load {
	return each(w, func(s *subnet) bool { return s.latest != nil }, func(s *subnet) (loads map[topology.End]topology.Load) {
		s.learn("the switches' load", "ibqueryerrors", func(from scout) error {
			sent, unsent := from.queryCounters(ctx, "--counters")
			waits, unwaited := from.queryCounters(ctx, noThresholds...)
			reading, err := topology.ParseReading(string(waits.Stdout), string(waits.Stderr))
			if err = cmp.Or(unsent, unwaited, err); err == nil {
				loads = s.Loads(topology.PortCounts(string(sent.Stdout), "PortXmitData"), topology.PortCounts(string(waits.Stdout), "PortXmitWait"), reading)
			}
			return err
		})
		return loads
	})
}

// Errors returns the findings of the error counters since it was last called, with the time in their evidence.
func (w *Watch) Errors(ctx context.Context, now time.Time) (findings []record.Finding) {
	for _, s := range lists.Filter(w.subnets, func(s *subnet) bool { return s.latest != nil }) {
		before := w.errors[s]
		if before == nil {
			before = s.latest
		}
		if reading := s.readErrors(ctx); reading != nil {
			w.errors[s], findings = reading, append(findings, w.fabric.ErrorFindings(s.Subnet, before, reading)...)
		}
	}
	findings = lists.Filter(findings, func(f record.Finding) bool { return f.Severity != record.SeverityInfo })
	for i, f := range findings {
		findings[i].Evidence = lists.Map(f.Evidence, func(line string) string { return "by " + now.UTC().Format(time.RFC3339) + ", " + line })
	}
	return withoutIgnored(findings, w.hosts)
}

// WithoutIgnored takes out the findings on links that the topology's task was told to ignore.
func (w *Watch) WithoutIgnored(findings []record.Finding) []record.Finding {
	onLinks := func(f record.Finding) bool { return f.Code == finding.SwitchLink && len(f.SwitchPorts) > 0 }
	return append(lists.Filter(findings, func(f record.Finding) bool { return !onLinks(f) }), withoutIgnored(lists.Filter(findings, onLinks), w.hosts)...)
}
