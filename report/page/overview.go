package page

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

// The first screen has usualLines of findings, or up to mostLines if they are all faults, and folds the others.
const usualLines, mostLines = 8, 24

const (
	fixUnreachable = "Check that the host is powered on, and that the control machine can log in to it over SSH. Then run rdmarun recheck."
	fixFailed      = "Correct what the message names, and run the same command again. Tasks has the output."
)

// problem is a finding, or else hosts that failed or were unreachable.
type problem struct {
	Card    *findingCard
	Trouble *troubleCard
}

type troubleCard struct {
	report.ResultGroup
	Fix string
}

// problemsOf ranks the hosts of which nothing is known below the faults, and above the warnings.
func problemsOf(cards []findingCard, trouble []report.ResultGroup) (all []problem, grave int) {
	faults := lists.Count(cards, func(c findingCard) bool { return c.Severity == record.SeverityFail })
	hosts := lists.Map(trouble, func(group report.ResultGroup) problem {
		if group.Status == record.TaskUnreachable {
			return problem{Trouble: &troubleCard{group, fixUnreachable}}
		}
		return problem{Trouble: &troubleCard{group, fixFailed}}
	})
	return slices.Insert(lists.Map(cards, func(c findingCard) problem { return problem{Card: &c} }), faults, hosts...), faults + len(hosts)
}

// problemLines are those of the overview. Left counts the findings that the page has no room for.
type problemLines struct {
	First, Folded []problem
	Left          int
}

func newProblemLines(cards capped[findingCard], trouble []report.ResultGroup) problemLines {
	all, grave := problemsOf(cards.Shown, trouble)
	first := min(max(grave, usualLines), mostLines)
	if len(all) <= first+1 { // The fold would take the line that it saves.
		first = len(all)
	}
	return problemLines{all[:first], all[first:], cards.Left}
}

// clusterName names some hosts in a few words.
func clusterName(hosts []string) string {
	const longest = 48
	if folded := foldWithSpaces(hosts); len(folded) <= longest || len(hosts) == 1 {
		return folded
	}
	return clip(slices.MinFunc(hosts, hostlist.Compare), mostLineBytes) + " and " + report.Count(len(hosts)-1, "other host")
}

// Cluster names the run's hosts.
func (p pageView) Cluster() string {
	return clusterName(lists.Map(p.Hosts, func(h record.Host) string { return h.Name }))
}

// PreviousLink leads to the run that this one is compared with, or is "". A pinned baseline may be in any folder.
func (p pageView) PreviousLink() string {
	previous := cmp.Or(p.Recheck, &record.Recheck{}).Of
	if c := p.Comparison; c != nil && !c.Pinned {
		previous = c.Previous
	}
	if previous.ID == "" {
		return ""
	}
	return "." + runLink(previous.ID)
}

// RecheckCommand has a blank to fill in if the report is too old to know its inventory.
func (p pageView) RecheckCommand() string {
	return cmp.Or(p.Run.RecheckCommand, "rdmarun recheck -i INVENTORY")
}
