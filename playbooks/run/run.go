// Package run runs a checked plan and writes what happens into a record.
package run

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/module/replay"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/internal/slurm"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
)

// Options are what a run needs beyond its plan.
type Options struct {
	Progress record.Progress
	Past     history.Past
	// Slurm is nil for a run that has nothing to do with Slurm.
	Slurm *slurm.Session
	// Witness, if set, is that of every host.
	Witness module.Witness
}

// runner is the state of one run. A hostTask reads only the parts that never change
// or have their own lock, since other hosts may be moving on meanwhile.
type runner struct {
	plan        *load.Plan
	record      *record.Record
	progress    record.Progress
	slurm       *slurm.Session
	secrets     *secrets
	connections *connections
	memo        *module.Memo
	hosts       map[string]*host
	runtimeVars *scope.RuntimeStore
	past        history.Past
	witness     module.Witness
	recorder    *replay.Recorder
	// additions and reloaded are what tasks have done to the inventory.
	additions []inventory.Addition
	reloaded  *inventory.Inventory
	// moves is what host.moves points at.
	moves int
	// queue is a module's order for the batches to come, until a serial play follows it.
	queue *module.Queue
	// stopped says why no further task may start, once that is so.
	stopped    string
	shownBytes atomic.Int64
}

// Run runs the plan and closes its connections. It fills in the record's hosts,
// its tasks and what they learn; the caller concludes it. When ctx ends, Run
// stops the running task and returns with the record true as far as it goes.
func Run(ctx context.Context, plan *load.Plan, rec *record.Record, options Options) {
	secrets := newSecrets(plan)
	r := &runner{
		plan: plan, record: rec, progress: maskedProgress{options.Progress, secrets}, slurm: options.Slurm, past: options.Past, secrets: secrets,
		connections: newConnections(plan.Settings.Dialer), memo: &module.Memo{},
		hosts: map[string]*host{}, runtimeVars: &scope.RuntimeStore{},
		witness: options.Witness, recorder: replay.NewRecorder(plan.Modules(), secrets.Set),
	}
	defer r.connections.close()
	rec.Run.CheckMode = plan.Settings.Check
	for _, name := range plan.Hosts {
		r.addHost(name)
	}
	for _, play := range plan.Plays {
		r.play(ctx, play)
	}
	for _, h := range r.hosts {
		h.conclude(&rec.Hosts[h.entry])
	}
}

func (r *runner) play(ctx context.Context, play *load.Play) {
	state, err := r.beginPlay(play)
	if err != nil {
		r.record.Run.Error = r.secrets.Hide(err.Error())
		r.stop("a mistake in the playbook")
	}
	state.everyHost = lists.Map(state.Hosts, r.addHost)
	for _, h := range state.everyHost {
		h.inPlay = inPlay{notified: map[string]bool{}, roles: map[string]bool{}, handlerItems: map[string][]*value.Dict{}}
	}
	state.waiting = state.Batches
	for r.followQueue(state); len(state.waiting) > 0 && !state.ended; r.followQueue(state) {
		b := &batch{runner: r, playState: state, roles: play.PlayRoles, countedAt: -1, members: lists.Map(state.waiting[0], r.addHost)}
		state.waiting, state.begun = state.waiting[1:], state.begun+1
		b.run(ctx)
	}
}

// stop lets no further task start, as Ansible ends a playbook.
func (r *runner) stop(format string, args ...any) {
	if r.stopped == "" {
		r.stopped = fmt.Sprintf(format, args...)
	}
}

// recording returns the answers so far, with how each host stands.
func (r *runner) recording() (io.Reader, int64, error) {
	hosts := make([]record.Host, 0, len(r.hosts))
	for _, known := range r.record.Hosts {
		if h := r.hosts[known.Name]; h != nil {
			hosts = append(hosts, record.Host{Name: h.name})
			h.conclude(&hosts[len(hosts)-1])
		}
	}
	return r.recorder.Recording(r.record.Run, hosts, r.past)
}

// learn adds to the record what a task learnt of the fabric.
func (r *runner) learn(learnt record.Update) {
	r.record.Learn(r.secrets.hideInUpdate(learnt), r.past.Acknowledged)
}
