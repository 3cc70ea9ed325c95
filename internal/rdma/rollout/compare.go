package rollout

import (
	"cmp"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const active = "ACTIVE"

const regressionFix = "Go back to the earlier driver or firmware on this host, and test it with rdmarun recheck. If the new level is intended, validate once with --accept-baseline."

// Outcome is how a host came out of its upgrade.
type Outcome struct {
	// Worse says what the upgrade did to it.
	Worse []string
	// Untested says why nothing can be told, where the upgrade is not known to be the cause.
	Untested string
	// Standing are the faults that it had before and still has.
	Standing []finding.Code
	// Blind has the kinds of card on which a loss could not have shown.
	Blind map[string]bool
}

// Card names a port's kind of card.
func Card(port record.Port) string { return cmp.Or(port.PSID, port.Model) }

// Comparison holds a batch against itself before its upgrade.
type Comparison struct {
	before, after         record.Update
	earlier, later        []*record.Series
	faultsThen, faultsNow map[string][]record.Finding
	// activeCards are the kinds of card that have a link on some host.
	activeCards map[string]bool
	// Findings are the failures that came with the upgrade, on the hosts judged so far.
	Findings []record.Finding
}

// Compare takes the ports, tests, findings and untested ports of both moments.
func Compare(before, after record.Update) *Comparison {
	activeCards := map[string]bool{}
	for _, ports := range after.Ports {
		for _, port := range ports {
			activeCards[Card(port)] = activeCards[Card(port)] || port.State == active
		}
	}
	return &Comparison{
		before: before, after: after, earlier: record.SeriesOf(before.Tests), later: record.SeriesOf(after.Tests),
		faultsThen: byCulprit(before.Findings), faultsNow: byCulprit(after.Findings), activeCards: activeCards,
	}
}

// byCulprit files what names no host under "".
func byCulprit(findings []record.Finding) map[string][]record.Finding {
	all := map[string][]record.Finding{}
	for _, f := range findings {
		for _, name := range f.Named() {
			all[name] = append(all[name], f)
		}
		if !f.NamesHosts() {
			all[""] = append(all[""], f)
		}
	}
	return all
}

// faults returns the failures, acknowledged or not, that a port or its host had before.
func (c *Comparison) faults(port string) []record.Finding {
	return lists.Filter(slices.Concat(c.faultsThen[port], c.faultsThen[record.HostOf(port)]), record.Finding.Fails)
}

// Judge judges one host.
func (c *Comparison) Judge(host string) Outcome {
	o := Outcome{Blind: map[string]bool{}}
	untested := lists.Filter(c.after.Untested, func(u record.Untested) bool { return u.Host == host })
	if len(untested) > 0 {
		o.Untested = untested[0].Reason
	}
	ports, sighted := c.after.Ports[host], map[string]bool{}
	var missed []string
	predecessors := record.Predecessors(c.before.Ports[host], ports)
	for i, was := range predecessors {
		port, then := ports[i], ports[i].ID
		if was >= 0 {
			then = c.before.Ports[host][was].ID
		}
		figures := c.figuresOf(port, then)
		if !c.judgeFindings(&o, port.ID, then, figures.fall) && figures.fall != "" {
			c.blame(&o, record.Accuse(record.SeverityFail, finding.Regression, []string{port.ID}, figures.fall).WithFix(regressionFix))
		}
		if figures.missed {
			missed = append(missed, port.ID)
		}
		slow := slices.ContainsFunc(c.faultsThen[then], func(f record.Finding) bool { return f.Code.Kind().Slow || f.Fails() })
		if figures.tested || slow {
			sighted[Card(port)] = sighted[Card(port)] || figures.tested && !slow && !figures.unmatched
		}
		// A card without a link shows nothing of those that have one on other hosts.
		linked := slices.ContainsFunc(ports, func(own record.Port) bool { return Card(own) == Card(port) && own.State == active })
		if !linked && c.activeCards[Card(port)] {
			o.Blind[Card(port)] = true
		}
	}
	for i, port := range c.before.Ports[host] {
		if !slices.Contains(predecessors, i) {
			c.judgeFindings(&o, port.ID, port.ID, "")
		}
	}
	c.judgeFindings(&o, host, host, "")
	for _, f := range c.faultsNow[""] {
		// What tests show without a culprit, the ports' own figures have shown too.
		if f.Severity == record.SeverityFail && !f.Code.IsFrom(finding.Test) && !hasCode(c.faults(""), f.Code) {
			o.Worse = append(o.Worse, f.Summary)
		}
	}
	busy := slices.ContainsFunc(untested, func(u record.Untested) bool { return u.Busy })
	if len(missed) > 0 && !busy && len(o.Worse) == 0 {
		problem := "it was measured before the upgrade, and could not be after it: " + cmp.Or(o.Untested, "it is no part of the fabric now")
		c.blame(&o, record.Accuse(record.SeverityFail, finding.Regression, missed, problem).WithFix(regressionFix))
	}
	for card, shows := range sighted {
		o.Blind[card] = !shows
	}
	o.Worse, o.Standing = lists.Distinct(o.Worse), lists.Distinct(o.Standing)
	return o
}

func hasCode(findings []record.Finding, code finding.Code) bool {
	return slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Code == code })
}

// judgeFindings sorts the failures of a port or host into old and new, and reports whether one is new.
func (c *Comparison) judgeFindings(o *Outcome, culprit, then, fall string) (blamed bool) {
	had := c.faults(then)
	for _, f := range c.faultsNow[culprit] {
		// One fault may fail tests under several codes.
		asBefore := hasCode(had, f.Code) || f.Code.Kind().From == finding.Test && len(had) > 0
		switch {
		case f.Severity != record.SeverityFail:
		case asBefore && (fall == "" || !f.Code.Kind().Slow):
			o.Standing = append(o.Standing, f.Code)
		case !asBefore || !hasCode(had, f.Code):
			if fall != "" {
				f.Evidence = slices.Concat(f.Evidence, []string{culprit + ": " + fall})
			}
			c.blame(o, f)
			blamed = true
		}
	}
	return blamed
}

func (c *Comparison) blame(o *Outcome, f record.Finding) {
	f.ByUpgrade = true
	c.Findings, o.Worse = append(c.Findings, f), append(o.Worse, f.Summary)
}
