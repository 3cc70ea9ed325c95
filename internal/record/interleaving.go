package record

import "slices"

// Interleaving gathers the tasks of hosts that go at their own pace into one
// list. Hosts share a task's entry wherever that keeps each one's tasks in the
// order in which it ran them. The zero value is empty.
type Interleaving struct {
	tasks []*Task
	last  map[string]*Task
}

// Add adds a task that one host has finished. An entry lasts as long as its slowest host took.
func (in *Interleaving) Add(task Task) {
	for _, result := range task.Results {
		next := slices.Index(in.tasks, in.last[result.Host]) + 1
		ahead := slices.IndexFunc(in.tasks[next:], func(known *Task) bool {
			return known.Place == task.Place && known.Name == task.Name && known.Handler == task.Handler
		})
		if ahead < 0 {
			fresh := task
			fresh.Results, ahead = nil, 0
			in.tasks = slices.Insert(in.tasks, next, &fresh)
		}
		entry := in.tasks[next+ahead]
		entry.Results, entry.Seconds = append(entry.Results, result), max(entry.Seconds, task.Seconds)
		if in.last == nil {
			in.last = map[string]*Task{}
		}
		in.last[result.Host] = entry
	}
}

// Take returns the list and starts a new one.
func (in *Interleaving) Take() []Task {
	tasks := make([]Task, len(in.tasks))
	for i, task := range in.tasks {
		tasks[i] = *task
	}
	*in = Interleaving{}
	return tasks
}
