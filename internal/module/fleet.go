package module

import (
	"cmp"
	"context"
	"io"
	"reflect"
	"sync"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/internal/slurm"
)

// Fleet is what a fleet module knows beyond its members.
type Fleet struct {
	// Absent are the hosts of the batch that failed or were unreachable earlier.
	Absent   []Absent
	Progress record.Progress
	// Slurm is the same as each Host's.
	Slurm *slurm.Session
	// Known is the run's record so far, to be read only.
	Known *record.Record
	// Past has the baselines, earlier runs and acknowledgements that the run is judged by.
	Past history.Past
	// Reach returns a host of the inventory from outside the batch, even one that
	// --limit leaves out, or says why it cannot take part.
	Reach func(name string) (*Host, error)
	// Recording returns the answers that the run has judged so far. It is nil unless some module Records them.
	Recording func() (content io.Reader, size int64, err error)
}

// Absent is a host that should have taken part, and why it does not.
type Absent struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Member is one host of a fleet task, with its own arguments.
type Member[A any] struct {
	*Host
	Args A
	// Given are the Args as the task and the variables gave them.
	Given *value.Dict
}

// FleetResult is what a fleet task did.
type FleetResult struct {
	// Hosts has one entry for each member, in order.
	Hosts  []HostOutcome
	Update record.Update
	// Leaving are the members that take no further part in the play.
	Leaving []string
	// Queue, if set, replaces the batches to come of this play if it is serial, or else of the next that is.
	Queue *Queue
}

// Queue is an order of hosts, whose first batch holds at least the first Canaries.
type Queue struct {
	Hosts    []string
	Canaries int
}

// HostOutcome is one member's part of a FleetResult.
type HostOutcome struct {
	Result Result
	Err    error
}

// NewFleet returns a module that sees all the hosts of a batch at once, and
// heeds their CheckMode itself. An error fails every member; the Update that
// comes with it is still recorded. Members may be empty if hosts are absent.
func NewFleet[A any](info Info, run func(ctx context.Context, fleet Fleet, members []Member[A]) (FleetResult, error)) *Module {
	return &Module{
		Info:      info,
		arguments: schemaOf(reflect.TypeFor[A]()),
		onFleet: func(ctx context.Context, fleet Fleet, calls []Call) (FleetResult, error) {
			members := make([]Member[A], len(calls))
			for i, call := range calls {
				members[i].Host, members[i].Given = call.host, call.given
				members[i].Args, _ = reflect.TypeAssert[A](call.args)
			}
			return run(ctx, fleet, members)
		},
	}
}

// IsFleet reports whether the module is run by RunFleet rather than Call.Run.
func (m *Module) IsFleet() bool { return m.onFleet != nil }

// RunFleet runs a fleet module. The result has one outcome for each call.
func (m *Module) RunFleet(ctx context.Context, fleet Fleet, calls []Call) FleetResult {
	fleet.Known = cmp.Or(fleet.Known, &record.Record{})
	result, err := func() (_ FleetResult, err error) {
		defer survivePanic(m.Name, &err)
		return m.onFleet(ctx, fleet, calls)
	}()
	if err != nil {
		result.Hosts = make([]HostOutcome, len(calls))
		for i := range result.Hosts {
			result.Hosts[i].Err = err
		}
	}
	return result
}

// InParallel calls do for all items at once, and waits for them.
func InParallel[T any](items []T, do func(T)) {
	var group sync.WaitGroup
	for _, item := range items {
		group.Go(func() { do(item) })
	}
	group.Wait()
}

// IsClosed reports, without waiting, whether the signal has been given.
func IsClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
