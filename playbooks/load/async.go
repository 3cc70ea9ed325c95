package load

import (
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/playbooks/scope"
)

const defaultPoll = 15 * time.Second

// AsyncSettings evaluates async and poll. It returns nil for a task without async.
func (t *Task) AsyncSettings(reader *scope.Reader) *module.Async {
	async := &module.Async{Limit: reader.Seconds(t.Async, 0), Poll: reader.Seconds(t.Poll, defaultPoll)}
	switch name := t.Module.Name; {
	case async.Limit == 0:
		return nil
	// To end a burn or a driver's installation midway could cost the card or the host.
	case t.Module.IsFleet() || strings.HasPrefix(name, "rdma_"):
		reader.Fail(t.Async.Problemf("does not apply to %s, which keeps its own time", name))
	case async.Poll == 0 && !t.Module.Detaches:
		reader.Fail(t.Poll.Unsupportedf("rdmarun does not support poll: 0 for %s, only for command and shell", name))
	}
	return async
}

func (f fields) async(task *Task) {
	task.Async, task.Poll = f.keyword("async", asSeconds), f.keyword("poll", asSeconds)
	// What is written out is checked now. A template for async is taken to give some time.
	written := *task
	if value.HasTemplate(task.Async.Value) {
		written.Async.Value = int64(1)
	}
	if value.HasTemplate(task.Poll.Value) {
		written.Poll = scope.Keyword{}
	}
	reader := &scope.Reader{}
	written.AsyncSettings(reader)
	f.problems.Add(task.At, reader.Err)
}
