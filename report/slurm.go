package report

import (
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// printSlurm names every node that was drained, resumed or held back, whatever the limit on lists.
func printSlurm(p *printer, rec *record.Record) {
	if len(rec.Slurm) == 0 {
		return
	}
	p.blank()
	p.heading(bold, "Slurm", "")
	for _, line := range slurmLines(rec.Slurm) {
		colour := red
		if line.Action == "resume" {
			colour = green
		}
		if !line.Done {
			colour = yellow
		}
		p.item(colour, line.Outcome()+":", hostlist.Fold(line.Hosts))
		p.detail("", line.Reason)
	}
}

// slurmLine is one action in Slurm, on all the nodes that had it for the same reason.
type slurmLine struct {
	record.NodeAction
	Hosts []string
}

func slurmLines(actions []record.NodeAction) []slurmLine {
	groups := lists.GroupBy(actions, func(a record.NodeAction) [3]string { return [3]string{a.Action, strconv.FormatBool(a.Done), a.Reason} })
	return lists.Map(groups, func(alike []record.NodeAction) slurmLine {
		return slurmLine{alike[0], lists.Map(alike, func(a record.NodeAction) string { return a.Host })}
	})
}

// Outcome writes "drained" or "not resumed".
func (a slurmLine) Outcome() string {
	done := strings.TrimSuffix(a.Action, "e") + "ed"
	if a.Done {
		return done
	}
	return "not " + done
}
