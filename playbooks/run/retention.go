package run

import (
	"reflect"

	"rdmarun/internal/memory"
	"rdmarun/playbooks/scope"
)

// itemCost is about what is kept of a loop's item, besides its values.
const itemCost = 2 << 10

// retain adds an item's outcome to a loop's, and lets go of what nothing will read of the one before.
// Otherwise a fact that grows with each item would be held once for each.
func (ht *hostTask) retain(done []*outcome, o *outcome) []*outcome {
	if err := memory.Check(itemCost); err != nil && o.state < failed {
		o.failUnconditionally(err)
		o.endsLoop = true
	}
	if len(done) == 0 {
		return append(done, o)
	}
	last := done[len(done)-1]
	last.runtimeVars = scope.RuntimeVars{}
	// A rescue sees the results as ansible_failed_result.
	if ht.task.Register != "" || ht.plan.Settings.Verbosity > 0 || ht.within.rescuable || last.state >= failed {
		return append(done, o)
	}
	last.result = nil
	// One outcome stands for a run of items that did nothing.
	if n := len(done); n > 1 && last.state == done[n-2].state && last.hidden == done[n-2].hidden && last.isQuiet() && done[n-2].isQuiet() {
		done[n-1] = done[n-2]
	}
	return append(done, o)
}

// isQuiet reports whether there is nothing to the outcome but its state.
func (o *outcome) isQuiet() bool {
	rest := *o
	rest.state, rest.hidden, rest.label = 0, false, ""
	return reflect.ValueOf(&rest).Elem().IsZero()
}

// mostShown bounds the long messages and results of a whole run, which are copied for each form of the report.
func mostShown() int64 { return min(256<<20, memory.Limit()/16) }

// shown masks a message, and keeps only the end of a long one once the run has had too many.
func (r *runner) shown(text string) string {
	if text = r.secrets.Hide(text); len(text) > tailBytes && r.shownBytes.Add(int64(len(text))) > mostShown() {
		return tail(text)
	}
	return text
}
