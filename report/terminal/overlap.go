package terminal

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

const (
	// foldWindow is how long a result waits for like ones from other hosts.
	foldWindow = time.Second
	// overlapLines is how many of the running tasks are listed.
	overlapLines = 6
)

// overlappingTasks is the state of tasks that hosts run at their own pace.
type overlappingTasks struct {
	running  map[string]runningTask
	finished record.Interleaving
	// due is when the finished tasks are to be printed, or zero if there are none.
	due time.Time
	// traffic holds only the files on their way.
	traffic activity
}

type runningTask struct {
	title   string
	started time.Time
}

func (o *overlappingTasks) start(task record.Task, hosts []string, now time.Time) {
	if o.running == nil {
		o.running = map[string]runningTask{}
	}
	for _, host := range hosts {
		o.running[host] = runningTask{taskTitle(task), now}
	}
}

func (o *overlappingTasks) finish(task record.Task, now time.Time) {
	for _, result := range task.Results {
		delete(o.running, result.Host)
		o.traffic.finish(result)
	}
	if o.finished.Add(task); o.due.IsZero() {
		o.due = now.Add(foldWindow)
	}
}

func (o *overlappingTasks) isDue(now time.Time) bool { return !o.due.IsZero() && !now.Before(o.due) }

func (o *overlappingTasks) take() []record.Task {
	o.due = time.Time{}
	return o.finished.Take()
}

// lines tells which hosts are at which task, the longest running first.
func (o *overlappingTasks) lines(now time.Time) (lines []string) {
	hosts, since := map[string][]string{}, map[string]time.Time{}
	for host, task := range o.running {
		hosts[task.title] = append(hosts[task.title], host)
		if first, known := since[task.title]; !known || task.started.Before(first) {
			since[task.title] = task.started
		}
	}
	maps.DeleteFunc(since, func(_ string, started time.Time) bool { return now.Sub(started) < liveDelay })
	titles, more := report.Head(slices.SortedFunc(maps.Keys(since), func(a, b string) int { return since[a].Compare(since[b]) }), overlapLines)
	for _, title := range titles {
		lines = append(lines, "  ... "+report.OneLine(fmt.Sprintf("%s %s on %s", clock(now.Sub(since[title])), title, hostlist.Fold(hosts[title]))))
	}
	if more > 0 {
		lines = append(lines, "  ... and "+report.Count(more, "other task"))
	}
	for _, t := range o.traffic.unfinishedTransfers() {
		lines = append(lines, "  ... "+report.OneLine(t.text(now)))
	}
	return lines
}
