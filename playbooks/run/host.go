package run

import (
	"cmp"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/playbooks/load"
)

// host is how far one host has come.
type host struct {
	name string
	// nameValue is name as a value, which spares each list of hosts a copy of it.
	nameValue any
	changed   int
	// entry is the host's place in the record.
	entry int
	// tasksRun counts the tasks that were not skipped.
	tasksRun int
	// failed and unreachable say why the host is out of the run. cutShort says
	// why it missed tasks through no fault of its own.
	failed, unreachable, cutShort string
	// aborted is set by an abort, which cuts the host short only if it had tasks left.
	aborted string
	// cleared is the host as clear_host_errors found it, which is how it is
	// reported unless it runs another task.
	cleared *host
	// moves is shared by all hosts, and grows whenever one may have left a play or come back.
	moves *int
	inPlay
}

// inPlay is a host's state in the current play.
type inPlay struct {
	// failure is set while the host skips tasks, looking for a rescue.
	failure            *failure
	ended, leavingRole bool
	// guarded counts the blocks around the host that have an always section, and suspended
	// holds the failures that wait while it runs those sections.
	guarded   int
	suspended []*failure
	// alwaysDepth counts the always sections that the host is in at its own pace. An
	// abort that comes meanwhile is postponed.
	alwaysDepth int
	postponed   *failure
	// notified and handlerItems are by Task.Handler, and roles by Role.Identity.
	notified, roles map[string]bool
	// items are the loop variables of the includes that the host is in.
	items        []*value.Dict
	handlerItems map[string][]*value.Dict
	// playVars are set where vars_files depend on the host, as of varsFacts.
	playVars  []*value.Dict
	varsFacts *value.Dict
}

// failure is a failed task on its way out through the blocks around it.
type failure struct {
	task   *load.Task
	result *value.Dict
	reason string
	// shared marks another host's failure, which this host must follow.
	shared bool
	// final marks one that no rescue may catch.
	final bool
	// cleared marks one that ends with the next always section.
	cleared bool
}

// present reports whether the host can still run tasks of the play.
func (h *host) present() bool { return h.unreachable == "" && !h.ended }

// running reports whether the host takes the next task.
func (h *host) running() bool { return h.present() && h.failure == nil && !h.leavingRole }

// lost says why the host has left the run, or is "".
func (h *host) lost() string { return cmp.Or(h.unreachable, h.failed, h.cutShort, h.aborted) }

// markCutShort notes that the host misses tasks through no fault of its own. The first reason stands.
func (h *host) markCutShort(reason string) {
	h.cutShort = cmp.Or(h.cutShort, reason)
	*h.moves++
}

func (h *host) markUnreachable(reason string) {
	h.unreachable = reason
	*h.moves++
}

// end takes the host out of the current play.
func (h *host) end() {
	h.ended = true
	*h.moves++
}

// fail starts a failure. A final one takes the host out of the run, though it
// still runs the always sections around it.
func (h *host) fail(f failure) {
	h.failure = &f
	if f.final && f.shared {
		h.aborted = f.reason
		*h.moves++
	} else if f.final {
		h.recordFailure(&f)
	}
}

// shareFailure makes the host share in another's failure.
func (h *host) shareFailure(cause failure) {
	switch {
	case !h.present():
	case h.failure == nil && h.alwaysDepth > 0:
		h.postponed = &cause
	case h.failure == nil:
		h.fail(cause)
	case cause.final && !h.failure.final:
		h.recordFailure(h.failure)
		h.fail(cause)
	}
}

// recordFailure makes a failure the host's lot for good.
func (h *host) recordFailure(f *failure) {
	switch {
	case f.cleared:
	case f.shared:
		h.markCutShort(f.reason)
	default:
		h.failed = cmp.Or(h.failed, f.reason)
		*h.moves++
	}
}

// clearErrors lets a lost host take part in later plays. One that is in an always
// section, or on its way to one, goes on in this play after that.
func (h *host) clearErrors() {
	for _, f := range h.suspended {
		f.cleared = true
	}
	if h.failed == "" && h.unreachable == "" {
		return
	}
	was := *h
	if h.guarded == 0 || h.unreachable != "" {
		h.failure, h.ended = nil, true
	} else if h.failure != nil {
		h.failure.cleared = true
	}
	h.cleared, h.failed, h.unreachable = &was, "", ""
	*h.moves++
}

// absence says why the host misses a task that it should have had, or is "".
func (h *host) absence() string {
	switch {
	case h.unreachable != "":
		return "unreachable: " + h.unreachable
	case h.failed != "":
		return "failed earlier: " + h.failed
	case h.failure != nil && !h.failure.shared:
		return "failed earlier: " + h.failure.reason
	case h.failure != nil:
		return h.failure.reason
	}
	return cmp.Or(h.cutShort, h.aborted)
}

// hasWork reports whether steps hold more than meta statements.
func hasWork(steps ...load.Step) bool {
	for task := range load.Tasks(steps) {
		if task.Meta == "" {
			return true
		}
	}
	return false
}

func (h *host) conclude(entry *record.Host) {
	if h.cleared != nil && h.cleared.tasksRun == h.tasksRun && h.lost() == "" {
		h = h.cleared
	}
	entry.Changed = h.changed
	switch {
	case h.failed != "":
		entry.Status, entry.Error = record.HostFailed, h.failed
	case h.unreachable != "":
		entry.Status, entry.Error = record.HostUnreachable, h.unreachable
	case h.cutShort != "" || h.tasksRun == 0:
		entry.Status, entry.Error = record.HostSkipped, h.cutShort
	default:
		entry.Status = record.HostOK
	}
}

func namesOf(hosts []*host) []string {
	return lists.Map(hosts, func(h *host) string { return h.name })
}
