package history

import (
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// What was slow has recovered at clearlyBetter times its figure, and nearFloor of the floor that it missed.
const clearlyBetter, nearFloor = 1.05, 0.9

// mayClear leaves out a run that began before the one that had the finding was over: it may have looked first.
// Of two runs that the user compares, either may be the earlier.
func (e *examined) mayClear(open openFinding) bool {
	return e.Run.Kind != record.KindWatch && !e.Run.CheckMode && !cutShort(e.Record) && !e.misdated && (e.history.pinned || !e.Run.Started.Before(open.Ended))
}

// retires reports whether a finding ends untested, as its culprit is no part of the fabric any more.
func (e *examined) retires(open openFinding, culprit string) bool {
	if !e.mayClear(open) {
		return false
	}
	f, host := &open.Finding, record.HostOf(culprit)
	// A host may be out of the inventory because of its fault, so that ends only on the user's word.
	accepted := e.Run.NewBaseline || !isFault(f) || e.history.pinned
	port, present := e.ports[culprit]
	switch {
	case !f.NamesHosts():
		return e.Run.NewBaseline && surveys(e.run) && (open.Module == "" || e.ran[open.Module][""])
	case e.hosts[host].Name == "":
		return accepted && e.departed[host] || e.Run.NewBaseline && surveys(e.run)
	case !wasRead(e.hosts[host]):
		return false
	case e.Run.NewBaseline && e.ignored[f.Code]:
		return true
	case !record.IsPort(culprit):
		return false
	case !present:
		return accepted || open.Stood[culprit].Port.Virtual
	case port.Unused, e.Run.NewBaseline && f.Code == finding.PortDown && len(e.against.On(culprit)) == 0:
		return true
	case e.Run.NewBaseline && surveys(e.run):
		return len(e.tried[culprit]) == 0 && len(e.against.On(culprit)) == 0 && !e.untested[culprit] && !e.untested[host]
	}
	return surveys(e.run) && slices.Contains([]record.Role{record.RoleInternal, record.RoleNoVerbs}, port.Role)
}

// clears reports whether the run examined a culprit, which it knows as now, as the finding demands.
// The caller knows that the run has no such finding, or only a milder one.
func (e *examined) clears(open openFinding, culprit, now string) bool {
	f := open.Finding
	switch {
	case !e.mayClear(open) || e.ignored[f.Code]:
		return false
	case !e.Run.NewBaseline && (f.DiffersFromPlan() && !e.checked.Confirms(now) || !e.checked.Reread(f.Readings, e.ports[now])):
		return false
	case f.Readings.Collective != "":
		return e.clearsCollective(f, now)
	case e.Recheck != nil && e.mends(open, now):
		return len(e.Recheck.Overrides) == 0 || e.recovered(open, culprit, now) && e.suspectsRecovered(open)
	case open.Module == checkModule && e.gaps > open.Gaps && !e.Run.NewBaseline && !e.improved(open, culprit, now):
		return false
	case !f.NamesHosts():
		return e.clearsFabric(open) && e.suspectsRecovered(open)
	}
	host := record.HostOf(now)
	if !wasRead(e.hosts[host]) || open.Module != "" && !e.ran[open.Module][host] {
		return false
	}
	if record.IsPort(now) {
		if _, found := e.successor(open, culprit); !found {
			// Of a port that no run saw, only the name was guessed.
			return f.Code == finding.DeviceMissing && open.Stood[culprit].Port.State == "" && surveys(e.run)
		}
		if e.ports[now].State != active {
			return false
		}
	}
	// Among too few healthy hosts, a difference would not have shown.
	if had := e.had[f.Code]; f.Code.Needs(finding.Peers) && e.read-had < min(had+1, open.Peers) && !surveys(e.run) && !e.improved(open, culprit, now) {
		return false
	}
	switch improved := e.improved(open, culprit, now); {
	case !improved && f.Code.IsFrom(finding.Topology) && len(f.SwitchPorts) > 0 && e.Topology == nil && !surveys(e.run):
		// It may have been the switch that told.
		return false
	case open.Module != "" && (len(open.Settings) == 0 || improved):
		return true
	}
	ports := lists.Filter(e.portsOf(now), func(port string) bool { return len(e.tried[port]) > 0 })
	return len(ports) > 0 && !slices.ContainsFunc(ports, func(port string) bool { return !e.passes(port, open) }) && e.recovered(open, culprit, now)
}

// clearsCollective takes a pass of the same collective by the culprit, or by each suspect that is still there and has failed none by its own fault.
func (e *examined) clearsCollective(f record.Finding, culprit string) bool {
	hosts := []string{record.HostOf(culprit)}
	if !f.NamesHosts() {
		hosts = lists.Filter(lists.Distinct(lists.Map(f.Suspects, record.HostOf)), func(host string) bool {
			return !e.departed[host] && !slices.ContainsFunc(e.against[host], func(own *record.Finding) bool { return failing(own) && own.Layer != "" })
		})
	}
	if e.Run.NewBaseline {
		f.Readings.CollectiveGbps, f.Readings.CollectiveHosts = 0, 0
	}
	return !slices.ContainsFunc(hosts, func(host string) bool { return !e.checked.RepeatedCollective(f.Readings, host) })
}

// clearsFabric is for a finding that names no host.
func (e *examined) clearsFabric(open openFinding) bool {
	f := open.Finding
	if f.Code == finding.Inconclusive && len(f.Suspects) > 0 && !slices.ContainsFunc(f.Suspects, func(port string) bool {
		return !e.passes(port, open) && !e.results[port].Failing
	}) && (whole(e.Record) || len(e.failed[""]) == 0) {
		return true
	}
	// Tests that fail for a known culprit, and ports that it keeps from being tested, say nothing of the rest.
	unexplained := func(test record.Test) bool {
		return !test.Passed() && slices.Contains(open.Settings, test.Settings) &&
			!slices.ContainsFunc(test.Participants(), func(p record.Participant) bool { return e.results[p.Port].Failing })
	}
	return whole(e.Record) && (surveys(e.run) || e.read >= open.Peers) && (open.Module == "" || e.ran[open.Module][""]) &&
		(open.Module != "" || len(e.Tests) > 0) && (open.Module != topologyModule || e.Topology != nil) &&
		!slices.ContainsFunc(e.Untested, func(u record.Untested) bool { return !e.results[u.Name()].Failing }) &&
		!slices.ContainsFunc(open.Settings, func(settings string) bool { return !slices.Contains(e.tried[""], settings) }) &&
		!slices.ContainsFunc(e.Tests, unexplained)
}

// suspectsRecovered reports whether the run looked at the suspects of a finding that has no culprit, and they did not merely meet a lower limit.
func (e *examined) suspectsRecovered(open openFinding) bool {
	return !slices.ContainsFunc(open.Finding.Suspects, func(port string) bool {
		return e.skipped(port) || !e.results[port].Failing && !e.recovered(open, port, port)
	})
}

// skipped reports whether a port of the fabric was left out of this run's devices, and not for good.
func (r *run) skipped(port string) bool {
	use := r.ports[port].Use
	return use.Role == record.RoleFabric && use.LeftOut != "" && !r.Run.NewBaseline
}

// passes reports whether a port is well under all the finding's settings, or without any, under some.
func (e *examined) passes(port string, open openFinding) bool {
	passed := e.results[port].Passed
	// What is left of a failure as a warning is a finding of its own.
	if slices.ContainsFunc(e.against[port], func(f *record.Finding) bool { return isFault(f) || f.Code.Kind().Slow && !isFault(&open.Finding) }) ||
		e.fallen[port] && len(e.against[port]) == 0 {
		return false
	}
	if len(open.Settings) == 0 || e.Run.NewBaseline && surveys(e.run) {
		return len(passed) > 0
	}
	return !slices.ContainsFunc(open.Settings, func(one string) bool { return !slices.Contains(passed, one) })
}

// improved reports whether the port itself shows a repair, which then takes no peers to see.
func (e *examined) improved(open openFinding, culprit, now string) bool {
	was, known := open.Stood[culprit]
	is := e.ports[now]
	switch open.Finding.Code {
	case finding.DeviceMissing, finding.PortDown:
		return is.State == active
	case finding.LinkDegraded:
		return known && gbpsOf(is) > gbpsOf(was.Port)
	case finding.PCIeDegraded:
		return known && transfers(is.PCIe) > transfers(was.Port.PCIe)
	case finding.MTUMismatch:
		return known && is.MTU > was.Port.MTU
	}
	return false
}

// recovered reports whether a slow port that passes has become faster, and has not only met a lower limit or none.
func (e *examined) recovered(open openFinding, culprit, now string) bool {
	if !open.Finding.Code.Kind().Slow && len(open.Finding.Suspects) == 0 || e.Run.NewBaseline || surveys(e.run) && (open.OwnLimits || !e.ownLimits[record.HostOf(now)]) {
		return true
	}
	figures := e.figuresOf(now)
	return !slices.ContainsFunc(open.Stood[culprit].Figures, func(was record.PortFigure) bool {
		is, found := counterpart(figures, was)
		return was.Failed && found && (merit(is.Measure, is.Figure) < clearlyBetter*merit(was.Measure, was.Figure) || is.Figure < nearFloor*was.MinGbps)
	})
}

func (e *examined) noteRecheck() {
	e.rechecked, e.witnesses = map[string][]record.RecheckedPort{}, map[finding.Code][]record.RecheckedPort{}
	if e.Recheck == nil {
		return
	}
	for _, port := range slices.Concat(e.Recheck.Ports, e.Recheck.Open) {
		e.rechecked[port.Host] = append(e.rechecked[port.Host], port)
		for _, code := range port.Before.Codes {
			e.witnesses[code] = append(e.witnesses[code], port)
		}
	}
}

// mends reports whether a recheck took a finding up, and all the ports that it tested for that passed.
func (e *examined) mends(open openFinding, culprit string) bool {
	f := &open.Finding
	// A recheck of an old report says nothing of what was found since.
	if e.Recheck.Of.Started.Before(open.Since.Started) {
		return false
	}
	ports := e.witnesses[f.Code]
	if f.NamesHosts() {
		ports = lists.Filter(e.rechecked[record.HostOf(culprit)], func(port record.RecheckedPort) bool { return port.Port == culprit || port.Host == culprit })
	} else if slices.ContainsFunc(e.Recheck.Paths, func(path record.Path) bool { return path.Code == f.Code }) {
		return false
	}
	takenUp := func(port record.RecheckedPort) bool { return slices.Contains(port.Before.Codes, f.Code) }
	return slices.ContainsFunc(ports, takenUp) && !slices.ContainsFunc(ports, func(port record.RecheckedPort) bool {
		return !port.Outcome.Passed() || !isFault(f) && slices.Contains(port.After.Codes, f.Code)
	})
}

// handOn lets the next recheck of a fault without a culprit go on from this one, which knows the paths that are left.
func (e *examined) handOn(open openFinding) openFinding {
	if f := open.Finding; !f.NamesHosts() && len(e.witnesses[f.Code]) > 0 && e.mayClear(open) && !e.Recheck.Of.Started.Before(open.Since.Started) {
		open.Run = e.Run.ID
	}
	return open
}
