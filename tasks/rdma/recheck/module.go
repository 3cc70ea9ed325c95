// Package recheck holds rdma_recheck, the steps of rdmarun recheck. It only talks
// to hosts and modules: internal/rdma/recheck chooses and judges.
package recheck

import (
	"context"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
)

type arguments struct {
	Step     string    `arg:"step,required" choices:"begin,recruit,check,measure,judge" doc:"The part of the recheck to do."`
	Partners *[]string `arg:"partners" doc:"The only hosts that may be taken as partners."`
}

// session is what one recheck keeps between its steps.
type session struct {
	plan    *recheck.Plan
	modules module.Table
	// targets are the hosts that are rechecked.
	targets []string
	needs   []*need
	// tried holds each host that was offered as a partner, and why it is not one, or "".
	tried map[string]string
}

// Module returns rdma_recheck for one run. It repeats tasks with the given modules.
func Module(plan *recheck.Plan, modules module.Table) *module.Module {
	s := &session{plan: plan, modules: modules, tried: map[string]string{}}
	return module.NewFleet(module.Info{Name: "rdma_recheck", Summary: "Repeat an earlier run on the ports that it left open.", VariableDefaults: true}, s.run)
}

func (s *session) run(ctx context.Context, fleet module.Fleet, members []module.Member[arguments]) (module.FleetResult, error) {
	t := newTurn(s, fleet, members)
	var err error
	// With every target lost, the recheck stays as it began, but for the reasons.
	step := "judge"
	if len(members) > 0 {
		step = members[0].Args.Step
	}
	switch step {
	case "begin":
		err = t.begin()
	case "recruit":
		t.recruit(ctx, members[0].Args.Partners)
	case "check":
		err = t.check(ctx)
	case "measure":
		err = t.measure(ctx)
	case "judge":
		t.judge()
	}
	return t.result, err
}

// turn is one step at work.
type turn struct {
	*session
	fleet   module.Fleet
	members []*module.Host
	// known is the run's record with what this step has learnt, and result has only the latter.
	known  record.Record
	result module.FleetResult
}

func newTurn(s *session, fleet module.Fleet, members []module.Member[arguments]) *turn {
	t := &turn{session: s, fleet: fleet, known: *fleet.Known}
	t.known.Hosts, t.known.Findings = slices.Clone(t.known.Hosts), slices.Clone(t.known.Findings)
	t.known.Tests, t.known.Untested = slices.Clip(t.known.Tests), slices.Clip(t.known.Untested)
	t.result = module.FleetResult{Hosts: make([]module.HostOutcome, len(members)), Update: record.Update{Ports: map[string][]record.Port{}, Systems: map[string]*record.System{}}}
	for _, member := range members {
		t.members = append(t.members, member.Host)
	}
	return t
}

func (t *turn) begin() error {
	for _, host := range t.members {
		t.targets = append(t.targets, host.Name)
	}
	begun := t.plan.Begin(t.targets)
	t.result.Update.Recheck = begun
	for _, task := range t.plan.Tasks() {
		if !task.Assumed {
			t.result.Update.Settings = append(t.result.Update.Settings, task.TaskSettings)
		} else if task.Module == recheck.Perftest {
			t.fleet.Progress.Warn("the report has no settings for rdma_perftest, so the inventory's are used")
		}
	}
	for _, name := range t.plan.Given {
		if recheck.Steers(name) {
			v, _, err := t.members[0].Variables.Lookup(name)
			if err != nil {
				return err
			}
			if !t.plan.Repeats(name, v) {
				begun.Overrides = append(begun.Overrides, name+"="+value.Text(v))
			}
		}
	}
	return nil
}

func (t *turn) judge() {
	if t.known.Recheck == nil {
		return
	}
	learnt := &t.result.Update
	listed := func(host, port string) bool {
		return slices.ContainsFunc(slices.Concat(t.known.Untested, learnt.Untested), func(u record.Untested) bool {
			return u.Host == host && (u.Port == port || u.Port == "")
		})
	}
	for _, absent := range t.fleet.Absent {
		if !listed(absent.Name, "") {
			learnt.Untested = append(learnt.Untested, record.Untested{Host: absent.Name, Reason: absent.Reason})
		}
	}
	t.known.Untested = append(t.known.Untested, learnt.Untested...)
	learnt.Recheck = t.plan.Judge(&t.known, t.targets)
	for _, port := range learnt.Recheck.Ports {
		if port.Outcome == record.OutcomeNotMeasured && !listed(port.Host, port.Port) {
			learnt.Untested = append(learnt.Untested, record.Untested{Host: port.Host, Port: port.Port, Reason: port.Notes[len(port.Notes)-1]})
		}
	}
}
