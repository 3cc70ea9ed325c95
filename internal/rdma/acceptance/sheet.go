// Package acceptance draws the sheet on which a cluster is accepted, and brings it up to date with each later run.
package acceptance

import (
	"cmp"
	"maps"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Draw adds a concluded run to a sheet, which is nil for the first. open is what no run has cleared.
func Draw(earlier *record.Acceptance, rec *record.Record, open *record.Status) *record.Acceptance {
	earlier = cmp.Or(earlier, &record.Acceptance{})
	run := newRun(rec, earlier)
	own := record.AcceptanceRun{RunRef: rec.Run.Ref(), Recheck: rec.Recheck != nil, Limit: rec.Run.Limit, Overrides: cmp.Or(rec.Recheck, &record.Recheck{}).Overrides}
	own.Ignored = lists.Distinct(lists.FlatMap(rec.Findings, func(f record.Finding) []finding.Code { return f.IgnoredCodes }))
	sheet := &record.Acceptance{Runs: append(slices.Clone(earlier.Runs), own), Versions: record.Versions(run.hosts, earlier.Versions), Racks: racks(earlier, rec)}

	var findings []record.Finding
	for _, f := range open.Open() {
		// A row that could not be checked is a gap in the coverage, and nothing to repair.
		if f.Code == finding.PlanUnchecked && f.Acknowledged == nil || len(f.Hosts) > 0 && !slices.ContainsFunc(f.Hosts, func(host string) bool { return run.onSheet[host] }) {
			continue
		}
		if findings = append(findings, f.Finding); f.Acknowledged != nil {
			sheet.Waived = append(sheet.Waived, f.Finding)
		} else {
			sheet.Repairs = append(sheet.Repairs, f.Finding)
		}
	}
	still := lists.Set(lists.FlatMap(findings, func(f record.Finding) []string { return f.Ports }))
	for _, port := range lists.FlatMap(earlier.Repairs, func(f record.Finding) []string { return f.Ports }) {
		run.repaired[port] = run.repaired[port] || !still[port]
	}
	for _, kind := range criteria {
		c := kind.Criterion
		var before record.Criterion
		if i := slices.IndexFunc(earlier.Criteria, func(other record.Criterion) bool { return other.Name == c.Name }); i >= 0 {
			before = earlier.Criteria[i]
		}
		checks, note := kind.checks(run)
		c.Checks, c.Note = run.merge(before.Checks, checks, kind), before.Note
		if rec.Recheck == nil && slices.ContainsFunc(c.Checks, func(check record.Check) bool { return check.Run == run.number && tested(check) }) {
			c.Note = note
		}
		if len(c.Checks) == 0 {
			c.Note = cmp.Or(before.Note, note, kind.inapplicable)
		}
		kind.judge(&c, findings)
		sheet.Criteria = append(sheet.Criteria, c)
	}
	switch {
	case len(sheet.Repairs) > 0:
		sheet.Status = record.VerdictFail
	case sheet.Lacks():
		sheet.Status = record.VerdictIncomplete
	case len(sheet.Waived) > 0 || slices.ContainsFunc(sheet.Runs, func(r record.AcceptanceRun) bool { return len(r.Ignored) > 0 }):
		sheet.Status = record.VerdictWarn
	default:
		sheet.Status = record.VerdictPass
	}
	return sheet
}

func racks(earlier *record.Acceptance, rec *record.Record) map[string]string {
	racks := map[string]string{}
	maps.Copy(racks, earlier.Racks)
	for _, cable := range cmp.Or(rec.Topology, &record.Topology{}).Plan {
		for _, end := range lists.Filter(cable.Ends[:], func(end record.CableEnd) bool { return end.Rack != "" }) {
			racks[record.HostOf(end.Name)] = end.Rack
		}
	}
	return racks
}

func tested(check record.Check) bool { return check.Result != record.ResultUntested }

// merge keeps a proof unless the run overturns it, or its port has been worked on since.
func (r *run) merge(earlier, now []record.Check, k kind) (merged []record.Check) {
	byName, ends := map[string]record.Check{}, map[string]bool{}
	for i := range now {
		now[i].Run = r.number
		byName[now[i].Name] = now[i]
		maps.Copy(ends, lists.Set(now[i].Ends))
	}
	for _, was := range earlier {
		is, again := byName[was.Name]
		delete(byName, was.Name)
		// A card may have a new name, and a cable a new place.
		gone := len(was.Ends) == 0 && r.read[record.HostOf(was.Name)] && !r.present[was.Name] && k.Noun != ofGPUHost || slices.ContainsFunc(was.Ends, func(end string) bool { return ends[end] }) ||
			len(was.Ends) > 0 && r.whole && len(now) > 0
		switch {
		case !again && gone:
		case r.repaired[was.Name] && tested(was) && (!again || !tested(is)):
			merged = append(merged, record.Check{Name: was.Name, Result: record.ResultUntested, Run: r.number, Reason: k.awaited()})
		// A run that knows less of the routes has a lower limit.
		case was.Name == theFabric && is.Result == record.ResultPass && is.Figure < was.Limit:
			merged = append(merged, was)
		case again && (is.Result == record.ResultFail || r.repaired[was.Name] && tested(is) || is.Result == record.ResultPass && was.Result != record.ResultPass):
			merged = append(merged, is)
		default:
			merged = append(merged, was)
		}
	}
	return append(merged, lists.Filter(now, func(check record.Check) bool { return byName[check.Name].Name != "" })...)
}

func (k kind) awaited() string {
	return "it needs a new test after the repairs; run accept --tags " + k.tag
}

// judge fails what an open finding names. What failed and has no finding any more is not proved by that.
func (k kind) judge(c *record.Criterion, findings []record.Finding) {
	own, named := map[string]record.Result{}, map[string]record.Result{}
	var results, faults []record.Result
	for _, f := range findings {
		result := record.ResultFail
		if f.Acknowledged != nil {
			result = record.ResultWarn
		}
		mark := func(marks map[string]record.Result) {
			for _, name := range slices.Concat(f.Culprits(), f.Suspects) {
				if k.Noun == ofHost || k.Noun == ofGPUHost {
					name = record.HostOf(name)
				}
				marks[name] = record.Gravest(marks[name], result)
			}
		}
		if f.Fails() {
			mark(named)
			faults = append(faults, result)
		}
		if kindOf(f.Code) == k.Name {
			mark(own)
			results = append(results, result)
		}
	}
	for i := range c.Checks {
		check := &c.Checks[i]
		worst := func(marks map[string]record.Result) record.Result {
			return record.Gravest(lists.Map(append([]string{check.Name, record.HostOf(check.Name)}, check.Ends...), func(name string) record.Result { return marks[name] })...)
		}
		failed := check.Result == record.ResultFail || check.Result == record.ResultWarn
		switch {
		case worst(own) != "":
			check.Result, check.Reason = worst(own), ""
		case failed && worst(named) != "":
			check.Result = worst(named)
		case failed && check.Name == theFabric && len(faults) > 0:
			check.Result = record.Gravest(faults...)
		case failed:
			check.Result, check.Reason = record.ResultUntested, k.awaited()
		}
		results = append(results, check.Result)
	}
	c.Result = cmp.Or(record.Gravest(results...), record.ResultUntested)
}
