package run

import (
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
)

// abort makes every other host of the batch follow a failure.
func (b *batch) abort(cause failure, reason string) {
	cause.shared, cause.reason = true, "the play was aborted: "+reason
	for _, h := range b.entered {
		h.shareFailure(cause)
	}
	if cause.final && b.stopped == "" {
		b.stop("%s", reason)
		b.progress.Warn(cause.reason)
	}
}

// stopForMistake stops the run for a mistake that showed only once these hosts got to it.
// No rescue catches that, but the always sections around it still run.
func (b *batch) stopForMistake(err error, hosts []*host) {
	if len(hosts) == 0 {
		return
	}
	reason := b.secrets.Hide(err.Error())
	for _, h := range hosts {
		h.fail(failure{reason: reason, final: true})
	}
	if b.record.Run.Error == "" {
		b.record.Run.Error = reason
	}
	b.stop("a mistake in the playbook")
	b.abort(failure{final: true}, "another host reached a mistake in the playbook")
}

// checkDeferredErrors stops the run before the first task of a play, if the hosts' facts
// show that one is bound for something that cannot run.
func (b *batch) checkDeferredErrors() {
	var problems source.Problems
	var bound []*host
	for _, h := range b.refresh(lists.Filter(b.entered, (*host).running)) {
		if found := b.plan.ReachableErrors(b.Play, func(task *load.Task) *scope.Scope { return b.scopeOf(task, h) }); found != nil {
			problems, bound = append(problems, found...), append(bound, h)
		}
	}
	b.stopForMistake(problems.Sorted(), bound)
}
