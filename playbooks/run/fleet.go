package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/playbooks/load"
)

// arrival is a host that waits for a fleet module, or with no reply, one that
// has finished the task.
type arrival struct {
	index int
	request
	reply chan module.HostOutcome
}

// fleetTask runs every host as for any task, so that conditions, loops and
// retries mean the same. The hosts meet wherever they would call the module.
func (b *batch) fleetTask(ctx context.Context, task *load.Task, hosts []*host, within frame) {
	absent := lists.Map(b.missing(task, hosts, within), func(h *host) module.Absent { return module.Absent{Name: h.name, Reason: h.absence()} })
	if len(hosts)+len(absent) == 0 {
		return
	}
	t := b.begin(task, hosts, within)
	arrivals := make(chan arrival)
	for i, h := range hosts {
		go func() {
			t.perform(ctx, i, t.onHost(h, func(_ context.Context, r request) (module.Result, error) {
				reply := make(chan module.HostOutcome, 1)
				arrivals <- arrival{i, r, reply}
				answer := <-reply
				return answer.Result, answer.Err
			}))
			arrivals <- arrival{}
		}()
	}
	var waiting []arrival
	called := false
	for busy := len(hosts); busy > 0; {
		if next := <-arrivals; next.reply != nil {
			waiting = append(waiting, next)
		}
		if busy--; busy == 0 && len(waiting) > 0 {
			var group []arrival
			group, waiting = earliestItem(waiting)
			t.callFleet(ctx, group, t.withDropouts(absent, called))
			busy, called = len(group), true
		}
	}
	if absent = t.withDropouts(absent, called); !called && len(absent) > 0 && ctx.Err() == nil {
		t.callFleet(ctx, nil, absent)
	}
	t.finish()
}

// missing lists the hosts of the batch that have dropped out, unless the task
// was not meant for them anyway, or they are known to be away.
func (b *batch) missing(task *load.Task, hosts []*host, within frame) []*host {
	b.listHosts()
	present := lists.Set(hosts)
	return lists.Filter(within.concerned, func(h *host) bool {
		away := h.unreachable != "" && b.past.Excuses(b.record.Run, h.name)
		return !present[h] && !h.ended && h.absence() != "" && !away && b.mayRun(task, h)
	})
}

// withDropouts adds the hosts that failed in this task before they reached the module.
func (t *taskRun) withDropouts(absent []module.Absent, called bool) []module.Absent {
	absent = slices.Clip(absent)
	for i, o := range t.outcomes {
		if !called && o != nil && o.state == failed {
			absent = append(absent, module.Absent{Name: t.workers[i].name, Reason: t.results[i].Message})
		}
	}
	return absent
}

// earliestItem picks, in inventory order, the hosts that are least far on in the loop.
func earliestItem(waiting []arrival) (group, rest []arrival) {
	slices.SortFunc(waiting, func(a, b arrival) int { return cmp.Or(cmp.Compare(a.item, b.item), cmp.Compare(a.index, b.index)) })
	end := 1
	for end < len(waiting) && waiting[end].item == waiting[0].item {
		end++
	}
	return waiting[:end:end], waiting[end:]
}

func (t *taskRun) reach(name string) (*module.Host, error) {
	if !t.inventory.HasHost(name) {
		return nil, fmt.Errorf("%q is not in the inventory", name)
	}
	if h := t.hosts[name]; h != nil && h.absence() != "" {
		return nil, errors.New(h.absence())
	}
	outsider := &hostTask{taskRun: t, host: &host{name: name}}
	outsider.scope = t.scopeOf(t.task, outsider.host)
	target, _, err := outsider.target(outsider.reader())
	return target, err
}

func (t *taskRun) callFleet(ctx context.Context, group []arrival, absent []module.Absent) {
	calls := make([]module.Call, len(group))
	step := t.recorder.Begin(t.entry, absent)
	var timeout time.Duration
	for i, member := range group {
		calls[i], timeout = step.Join(member.call), max(timeout, member.timeout)
	}
	fleet := module.Fleet{Absent: absent, Progress: t.progress, Slurm: t.slurm, Known: t.record, Past: t.past, Reach: step.Reach(t.reach)}
	if t.recorder != nil {
		fleet.Recording = t.recording
	}
	var result module.FleetResult
	expired := withTimeout(ctx, timeout, func(ctx context.Context) { result = t.task.Module.RunFleet(ctx, fleet, calls) })
	t.learn(result.Update)
	t.steer(result)
	step.Heard(t.slurm)
	for i, member := range group {
		answer := result.Hosts[i]
		answer.Err = cmp.Or(ctx.Err(), expired, answer.Err)
		step.Ended(member.call.Host().Name, answer.Err)
		member.reply <- answer
	}
}
