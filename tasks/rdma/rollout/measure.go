package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/rollout"
	"rdmarun/internal/record"
	"rdmarun/tasks/rdma/check"
	"rdmarun/tasks/rdma/perftest"
)

// measure looks at the batch as it is before its upgrade. The record gets only baselines
// of that, since a fault that the upgrade fixes is none of the run's.
func (s *step) measure(ctx context.Context) error {
	known := s.fleet.Known
	s.before, s.testsBefore = record.Update{Findings: slices.Clone(known.Findings), LastRound: known.LastRound}, len(known.Tests)
	if s.checking() || !slices.ContainsFunc(s.batch, s.due) {
		return nil
	}
	if err := s.look(ctx); err != nil {
		return err
	}
	s.result.Update = record.Update{Before: s.fleet.Past.Raised(known.Run.ID, s.batch, s.before), LastRound: s.before.LastRound}
	for i, m := range s.members {
		untested := slices.IndexFunc(s.before.Untested, func(u record.Untested) bool { return u.Host == m.Name })
		// A host that lacks a driver or perftest may be upgraded for that very reason.
		faulty := slices.ContainsFunc(s.before.Findings, func(f record.Finding) bool {
			return (f.Fails() || f.Code == finding.PerftestMissing && s.hosts[m.Name].GetsDriver()) && slices.Contains(f.Hosts, m.Name)
		})
		if untested >= 0 && !faulty && !m.Args.Force && s.result.Hosts[i].Err == nil {
			s.passOver(i, "it cannot be tested: "+s.before.Untested[untested].Reason)
		}
	}
	if !slices.ContainsFunc(s.result.Hosts, func(o module.HostOutcome) bool { return o.Err != nil }) {
		s.fleet.Slurm.Disturb(s.batch, true)
	}
	s.requeue()
	return nil
}

func (s *step) look(ctx context.Context) error {
	checked, err := s.call(ctx, check.Module(), func(member) *value.Dict { return value.NewDict() })
	s.before.Untested = checked.Untested
	for i := 0; i < len(s.members[0].Args.Tests) && err == nil; i++ {
		err = s.test(ctx, i)
	}
	return err
}

// test runs one test, and bandwidth again with other partners: one that is slow would hide a loss.
func (s *step) test(ctx context.Context, number int) error {
	first, err := s.call(ctx, perftest.Module(), func(m member) *value.Dict { return m.Args.Tests[number].Clone() })
	s.before.Untested = append(s.before.Untested, first.Untested...)
	if err != nil || !s.hasLoneFigure(record.Leading(record.SeriesOf(first.Tests), record.Bandwidth)) {
		return err
	}
	used := lists.FlatMap(first.Tests, func(t record.Test) []string { return []string{record.HostOf(t.Client), record.HostOf(t.Server)} })
	others := without(s.members[0].Args.Partners, slices.Concat(used, s.batch)...)
	if len(others) == 0 {
		return nil
	}
	_, err = s.call(ctx, perftest.Module(), func(m member) *value.Dict {
		args := m.Args.Tests[number].Clone()
		args.Set("partners", value.Strings(others))
		return args
	})
	return err
}

func (s *step) hasLoneFigure(series *record.Series) bool {
	for p, tests := range cmp.Or(series, &record.Series{}).TestsOf {
		if len(tests) == 1 && slices.Contains(s.batch, record.HostOf(p.Port)) {
			return true
		}
	}
	return false
}

// call runs another module on the batch, and adds its ports, tests and findings to those of before.
func (s *step) call(ctx context.Context, other *module.Module, argsOf func(member) *value.Dict) (record.Update, error) {
	calls := make([]module.Call, len(s.members))
	for i, m := range s.members {
		args := argsOf(m)
		args.Set("fatal", false)
		var err error
		if calls[i], err = other.Bind(m.Host, args); err != nil {
			return record.Update{}, err
		}
	}
	fleet, known := s.fleet, *s.fleet.Known
	known.Findings, known.Tests, known.Untested, known.LastRound = s.before.Findings, s.before.Tests, nil, s.before.LastRound
	fleet.Known = &known
	result := other.RunFleet(ctx, fleet, calls)
	for i, outcome := range result.Hosts {
		s.result.Hosts[i].Err = cmp.Or(s.result.Hosts[i].Err, outcome.Err)
	}
	learnt := result.Update
	module.Merge(&s.before, record.Update{Ports: learnt.Ports, Tests: learnt.Tests, Findings: learnt.Findings})
	s.before.LastRound = max(s.before.LastRound, learnt.LastRound)
	return learnt, ctx.Err()
}

// judge fails the members that got worse, and lets those that passed go back to work.
func (s *step) judge(ctx context.Context) error {
	known := s.fleet.Known
	comparison := rollout.Compare(s.before, record.Update{Ports: s.ports(), Tests: known.Tests[s.testsBefore:], Findings: known.Findings, Untested: known.Untested})
	worse := false
	for i, m := range s.members {
		var outcome rollout.Outcome
		if s.due(m.Name) && !s.checking() {
			outcome = comparison.Judge(m.Name)
		}
		s.trials.Enter(s.hosts[m.Name], outcome)
		switch own := &s.result.Hosts[i]; {
		case len(outcome.Worse) > 0:
			own.Err, worse = errors.New(strings.Join(outcome.Worse, "\n")), true
			continue
		case outcome.Untested != "":
			own.Result.Warnings = []string{"upgraded, but not tested: " + outcome.Untested}
			s.result.Update.CoverageShort = true
			continue
		case len(outcome.Standing) > 0:
			own.Result.Message = "no worse, but as before the upgrade it has " + strings.Join(lists.Map(outcome.Standing, func(c finding.Code) string { return string(c) }), ", ")
		}
		s.fleet.Slurm.Disturb([]string{m.Name}, false)
	}
	s.result.Update.Findings, s.batch = comparison.Findings, nil
	if worse {
		return nil
	}
	// Until the next batch has chosen its partners, these may serve.
	if s.requeue(); len(s.waiting) == 0 && s.fleet.Slurm.DrainWait() > 0 && !s.checking() {
		return s.fleet.Slurm.Maintain(ctx, nil, known.Run.ID)
	}
	return nil
}
