package run

import (
	"fmt"
	"slices"

	"rdmarun/internal/module"
	"rdmarun/internal/text/hostlist"
)

// steer does what a fleet module says of the hosts' further way.
func (b *batch) steer(result module.FleetResult) {
	for _, name := range result.Leaving {
		b.hosts[name].end()
		b.remaining = nil
	}
	if result.Queue != nil {
		b.queue = result.Queue
	}
}

// followQueue divides anew the hosts of a serial play that have not had their turn, if a module has asked for that.
func (r *runner) followQueue(state *playState) {
	queue := r.queue
	if r.stopped != "" && (state.numbered || queue != nil && state.Serial()) {
		// Nothing was done to these hosts, so their ports are not in want of a test.
		for _, name := range slices.Concat(state.waiting...) {
			r.addHost(name).markCutShort(stoppedEarly + r.stopped)
		}
		state.waiting, r.queue = nil, nil
		return
	}
	if queue == nil || !state.Serial() {
		return
	}
	r.queue, state.numbered = nil, true
	state.waiting = state.Divide(queue.Hosts, queue.Canaries)
	var lines []string
	for i, names := range state.waiting {
		lines = append(lines, fmt.Sprintf("batch %d of %d: %s", state.begun+i+1, state.begun+len(state.waiting), hostlist.Fold(names)))
	}
	if len(lines) > 0 {
		r.progress.Tell("Batches", lines)
	}
}

// title is the play's name, as it is announced for the current batch.
func (s *playState) title() string {
	if !s.numbered {
		return s.Name
	}
	return fmt.Sprintf("%s: batch %d of %d", s.Name, s.begun, s.begun+len(s.waiting))
}
