package recheck

import (
	"encoding/json"
	"maps"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/tasks/rdma/check"
	"rdmarun/tasks/rdma/nccl"
	"rdmarun/tasks/rdma/perftest"
	"rdmarun/tasks/rdma/topology"
)

// task is one task of the earlier run, over all its batches.
type task struct {
	record.TaskSettings
	// assumed marks a task of which the report has no settings, so that it takes the inventory's.
	assumed bool
}

var modules = []string{topology.Name, check.Name, perftest.Name, nccl.Name}

// ownArguments may differ between the hosts of a task.
var ownArguments = []string{"devices", "gpus", "expect", "ignore", "plan_ports", "variables", "program", "mpirun"}

// tasksOf returns the tasks to repeat, in their order.
func tasksOf(earlier *record.Record) (tasks []task) {
	settled := lists.Filter(earlier.Settings, func(s record.TaskSettings) bool { return len(s.Groups) > 0 && slices.Contains(modules, s.Module) })
	for _, batches := range lists.GroupBy(settled, func(s record.TaskSettings) string {
		return s.Module + value.JSON(dictOf(s.Groups[0].Arguments, slices.Concat(ownArguments, []string{"fatal", "partners"})...), "")
	}) {
		whole := record.TaskSettings{Module: batches[0].Module, ReferenceGbps: map[string]float64{}}
		for _, batch := range batches {
			// The latest settings of a host come first.
			whole.Groups, whole.Absent = slices.Concat(batch.Groups, whole.Groups), slices.Concat(whole.Absent, batch.Absent)
			maps.Copy(whole.ReferenceGbps, batch.ReferenceGbps)
		}
		listed := map[string]bool{}
		tasks = append(tasks, task{TaskSettings: whole.Narrowed(func(host string) (first bool) {
			first, listed[host] = !listed[host], true
			return first
		})})
	}
	for _, name := range modules {
		if len(settled) == 0 && name != nccl.Name || name == perftest.Name && !slices.ContainsFunc(tasks, task.measures) {
			tasks = append(tasks, task{record.TaskSettings{Module: name, Groups: []record.HostSettings{{}}}, true})
		}
	}
	return tasks
}

func (t task) measures() bool { return t.Module == perftest.Name }

func (t task) isCollective() bool { return t.Module == nccl.Name }

// recounts reports whether the task only reads the switches' counters again.
func (t task) recounts() bool {
	recounts, _ := value.Bool(valueOf(t.Groups[0].Arguments["errors_only"]))
	return t.Module == topology.Name && recounts
}

// valueOf reads a stored setting as data. One that was not given is nil.
func valueOf(stored json.RawMessage) any {
	v, _ := value.FromJSON(string(stored))
	return v
}

func dictOf(stored record.Values, except ...string) *value.Dict {
	dict := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if !slices.Contains(except, name) {
			dict.Set(name, valueOf(stored[name]))
		}
	}
	return dict
}
