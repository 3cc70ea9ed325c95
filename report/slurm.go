package report

import (
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// SlurmGroup is one action in Slurm, on all the nodes that had it for the same reason.
type SlurmGroup struct {
	record.NodeAction
	Hosts []string
}

// FoldSlurm joins equal actions.
func FoldSlurm(actions []record.NodeAction) []SlurmGroup {
	groups := lists.GroupBy(actions, func(a record.NodeAction) [3]string { return [3]string{a.Action, strconv.FormatBool(a.Done), a.Reason} })
	return lists.Map(groups, func(alike []record.NodeAction) SlurmGroup {
		return SlurmGroup{alike[0], lists.Map(alike, func(a record.NodeAction) string { return a.Host })}
	})
}

// Outcome writes "drained" or "not resumed".
func (a SlurmGroup) Outcome() string {
	done := strings.TrimSuffix(a.Action, "e") + "ed"
	if a.Done {
		return done
	}
	return "not " + done
}
