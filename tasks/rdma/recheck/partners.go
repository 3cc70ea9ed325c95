package recheck

import (
	"cmp"
	"context"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/slurm"
	"rdmarun/internal/text/hostlist"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/facts"
	"rdmarun/tasks/rdma/perftest"
)

// need is a set of targets, as they are now, with the partners found for them.
type need struct {
	recheck.Need
	facts    []rdma.Candidate
	partners []string
	refusals int
}

// next takes the hosts to try off the offers. The steps grow, so that a long list of busy hosts is soon got through.
func (n *need) next() (names []string) {
	if lacking := n.Wanted - len(n.partners); lacking > 0 {
		count := min(len(n.Offers), max(lacking, n.refusals/2))
		names, n.Offers = n.Offers[:count], n.Offers[count:]
	}
	return names
}

// take makes a host a partner if one is still wanted, or says why it is unfit.
func (n *need) take(o *offer, plan *recheck.Plan) (why string) {
	switch {
	case o.err != nil:
		why = o.err.Error()
	case len(n.partners) == n.Wanted:
		return ""
	default:
		why = plan.WhyUnfit(o.facts, n.facts)
	}
	if why == "" {
		n.partners = append(n.partners, o.name)
	} else {
		n.refusals++
	}
	return why
}

// offer is a host that was looked at.
type offer struct {
	name  string
	facts rdma.Candidate
	err   error
}

func (t *step) recruit(ctx context.Context, only *[]string) {
	looks := make([]*offer, len(t.members))
	for i, host := range t.members {
		looks[i] = &offer{name: host.Name}
	}
	module.InParallel(looks, func(o *offer) { o.facts, o.err = t.inspect(ctx, t.members[t.places[o.name]]) })
	var present, allowed []string
	for i, o := range looks {
		if t.result.Hosts[i].Err = o.err; o.err == nil {
			present = append(present, o.name)
		}
	}
	if only != nil {
		allowed = append([]string{}, *only...)
	}
	isTarget := lists.Set(t.targets)
	for _, wanted := range t.plan.Needs(t.fleet.Known.Recheck, present, allowed) {
		n := &need{Need: wanted}
		n.Offers = slices.DeleteFunc(n.Offers, func(name string) bool { return isTarget[name] })
		for _, name := range n.Hosts {
			n.facts = append(n.facts, looks[t.places[name]].facts)
		}
		t.needs = append(t.needs, n)
	}
	t.fill(ctx)
	message := "no partner was found"
	if partners := t.partners(); len(partners) > 0 {
		message = "partners: " + hostlist.Fold(partners)
	} else if len(t.fleet.Known.Recheck.Open) > 0 {
		message += "; the open hosts that --limit left out cannot serve, so recheck them together"
	}
	for i := range t.result.Hosts {
		t.result.Hosts[i].Result.Message = message
	}
}

// inspect reads a host's ports, with the variables that its tests will have.
func (t *step) inspect(ctx context.Context, host *module.Host) (rdma.Candidate, error) {
	vars := validation.ReadVariables(t.settingsOf(t.tasks[slices.IndexFunc(t.tasks, task.measures)], host).variable)
	found, _, err := facts.Inspect(ctx, host, "")
	// A partner is vetted on all its fabric ports.
	vars.Devices = nil
	return vars.Candidate(found), cmp.Or(vars.Err(validation.Fabric, validation.Unused), err)
}

// fill finds the partners that are still wanted, reaching no more hosts than it must. It reports whether it found any.
func (t *step) fill(ctx context.Context) bool {
	had := len(t.partners())
	offered := lists.Distinct(lists.FlatMap(t.needs, func(n *need) []string { return n.Offers }))
	available := lists.Set(perftest.Available(ctx, t.fleet, offered))
	for _, n := range t.needs {
		n.Offers = slices.DeleteFunc(n.Offers, func(name string) bool { return !available[name] })
	}
	seen, refused := map[string]*offer{}, map[string]string{}
	for ctx.Err() == nil {
		tried := lists.Map(t.needs, (*need).next)
		names := lists.Distinct(slices.Concat(tried...))
		if len(names) == 0 {
			break
		}
		for _, o := range t.approachAll(ctx, lists.Filter(names, func(name string) bool { return seen[name] == nil })) {
			seen[o.name] = o
		}
		for i, n := range t.needs {
			for _, name := range tried[i] {
				if why := n.take(seen[name], t.plan); why != "" {
					refused[name] = why
				}
			}
		}
	}
	partners := lists.Set(t.partners())
	passedOver := lists.Filter(t.plan.Inventory, func(name string) bool { return refused[name] != "" && !partners[name] })
	validation.WarnOfFirst(t.fleet, "not taken as partners: ", lists.Map(passedOver, func(name string) string { return name + ": " + refused[name] }))
	return len(partners) > had
}

// approachAll looks at the hosts that Slurm lets the run have, all at once.
func (t *step) approachAll(ctx context.Context, names []string) []*offer {
	offers := lists.Map(names, func(name string) *offer { return &offer{name: name} })
	declined, err := t.fleet.Slurm.Admit(ctx, names, slurm.Partner)
	module.InParallel(offers, func(o *offer) {
		if o.err = cmp.Or(err, declined.Err(o.name)); o.err == nil {
			o.facts, o.err = t.approach(ctx, o.name)
		}
	})
	return offers
}

func (t *step) approach(ctx context.Context, name string) (rdma.Candidate, error) {
	host, err := t.fleet.Reach(name)
	if err == nil {
		err = validation.RefuseBusy(ctx, host)
	}
	if err != nil {
		return rdma.Candidate{}, err
	}
	return t.inspect(ctx, host)
}

func (s *session) partners() []string {
	return lists.Distinct(lists.FlatMap(s.needs, func(n *need) []string { return n.partners }))
}
