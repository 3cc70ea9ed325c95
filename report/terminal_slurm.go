package report

import (
	"rdmarun/internal/hostlist"
	"rdmarun/internal/record"
)

// printSlurm names every node that was drained, resumed or held back, whatever the limit on lists.
func printSlurm(p *printer, rec *record.Record) {
	if len(rec.Slurm) == 0 {
		return
	}
	var kinds []record.NodeAction
	hosts := map[record.NodeAction][]string{}
	for _, action := range rec.Slurm {
		kind := action
		if kind.Host = ""; hosts[kind] == nil {
			kinds = append(kinds, kind)
		}
		hosts[kind] = append(hosts[kind], action.Host)
	}
	p.blank()
	p.heading(bold, "Slurm", "")
	for _, kind := range kinds {
		label, colour := "drained:", red
		if kind.Action == "resume" {
			label, colour = "resumed:", green
		}
		if !kind.Done {
			label, colour = "not "+label, yellow
		}
		p.item(colour, label, hostlist.Fold(hosts[kind]))
		p.detail("", kind.Reason)
	}
}
