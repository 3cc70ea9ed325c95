// Package recheck holds rdma_recheck, the steps of the built-in playbook recheck. The
// runner takes them in turn, and internal/rdma/recheck chooses and judges.
package recheck

import (
	"cmp"
	"context"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
)

type arguments struct {
	Step     string    `arg:"step,required" choices:"begin,recruit,repeat,judge" doc:"The part of the recheck to do."`
	Number   int       `arg:"number" doc:"The repetition to do, of those that the step recruit has listed."`
	Partners *[]string `arg:"partners" doc:"The only hosts that may be taken as partners."`
}

// session is what one recheck keeps between its steps.
type session struct {
	plan  *recheck.Plan
	tasks []task
	// latencyArguments are those that variables do not change in a test of latency.
	latencyArguments []string
	// burnsIn is set if it goes on with an acceptance, and repeats its burn-in.
	burnsIn bool
	// targets are the hosts that are rechecked, and failed those of them that can go no further.
	targets     []string
	failed      map[string]bool
	needs       []*need
	repetitions []*repetition
	failedPaths map[record.Path]bool
}

// Module returns rdma_recheck for one run.
func Module(plan *recheck.Plan, latencyArguments []string) *module.Module {
	s := &session{plan: plan, tasks: tasksOf(plan.Earlier), latencyArguments: latencyArguments, failed: map[string]bool{}, failedPaths: map[record.Path]bool{}}
	return module.NewFleet(module.Info{Name: "rdma_recheck", Summary: "Repeat an earlier run on the ports that it left open.", VariableDefaults: true}, s.run)
}

// step is one call of the module.
type step struct {
	*session
	fleet   module.Fleet
	members []*module.Host
	// places has each member's index in members and in the result.
	places map[string]int
	result module.FleetResult
}

func (s *session) run(ctx context.Context, fleet module.Fleet, members []module.Member[arguments]) (_ module.FleetResult, err error) {
	t := &step{session: s, fleet: fleet, result: module.FleetResult{Hosts: make([]module.HostOutcome, len(members))}}
	t.members = lists.Map(members, func(m module.Member[arguments]) *module.Host { return m.Host })
	t.places = lists.Index(namesOf(t.members))
	switch {
	case len(members) == 0 && len(fleet.Absent) < len(s.targets):
	// With every target lost, the recheck stays as it began, but for the reasons.
	case len(members) == 0 || members[0].Args.Step == "judge":
		t.judge()
	case members[0].Args.Step == "begin":
		err = t.begin()
	case members[0].Args.Step == "recruit":
		t.recruit(ctx, members[0].Args.Partners)
		t.listRepetitions()
	default:
		err = t.repeat(ctx, s.repetitions[members[0].Args.Number])
	}
	for i, host := range t.members {
		s.failed[host.Name] = s.failed[host.Name] || cmp.Or(err, t.result.Hosts[i].Err) != nil
	}
	return t.result, err
}

// set gives every member a value for register.
func (t *step) set(name string, v any) {
	for i := range t.result.Hosts {
		t.result.Hosts[i].Result.Set(name, v)
	}
}

func (t *step) begin() (err error) {
	t.targets = namesOf(t.members)
	t.burnsIn = t.fleet.Past.Sheet != nil && slices.ContainsFunc(t.tasks, func(own task) bool { return slices.ContainsFunc(own.Groups, soaks) })
	learnt := &t.result.Update
	learnt.Recheck = t.plan.Begin(t.targets)
	// The report keeps the earlier settings, so that a recheck of it is held to them too.
	for _, task := range t.tasks {
		if !task.assumed {
			learnt.Settings = append(learnt.Settings, task.TaskSettings)
		} else if task.measures() {
			t.fleet.Progress.Warn("the report has no settings for rdma_perftest, so the inventory's are used")
		}
	}
	learnt.Recheck.Overrides, err = t.overrides(t.members[0].Variables.Lookup)
	return err
}

func (t *step) judge() {
	if t.fleet.Known.Recheck == nil {
		return
	}
	now := *t.fleet.Known
	now.Untested = slices.Clone(now.Untested)
	listed := map[string][]record.Untested{}
	for _, u := range now.Untested {
		listed[u.Host] = append(listed[u.Host], u)
	}
	leaveUntested := func(host, port, reason string) {
		if !slices.ContainsFunc(listed[host], func(u record.Untested) bool {
			return (u.Port == port || u.Port == "") && (!u.Collective || u.Reason == reason)
		}) {
			u := record.Untested{Host: host, Port: port, Reason: reason}
			now.Untested, listed[host] = append(now.Untested, u), append(listed[host], u)
		}
	}
	for _, absent := range t.fleet.Absent {
		leaveUntested(absent.Name, "", absent.Reason)
	}
	judged := t.plan.Judge(&now, t.targets, t.fleet.Past.Baselines())
	for _, port := range judged.Ports {
		if port.Outcome == record.OutcomeNotMeasured {
			leaveUntested(port.Host, port.Port, port.Notes[len(port.Notes)-1])
		}
	}
	t.result.Update = record.Update{Recheck: judged, Untested: now.Untested[len(t.fleet.Known.Untested):]}
}

func namesOf(hosts []*module.Host) []string {
	return lists.Map(hosts, func(host *module.Host) string { return host.Name })
}
