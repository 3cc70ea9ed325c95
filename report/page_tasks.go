package report

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const (
	// pageOutcomes is shared out among the tasks, and pageTaskBytes among their outcomes.
	pageOutcomes  = 3000
	pageTaskBytes = 1500 << 10
)

type playView struct {
	Name  string
	Tasks []taskView
}

type taskView struct {
	record.Task
	// Gravest is the status that stands for the task.
	Gravest  record.TaskStatus
	Tally    string
	Outcomes []outcome
	Warnings capped[remark]
	// Slowest is the result that took longest, and Longest the seconds of the run's longest task.
	Slowest record.TaskResult
	Longest float64
}

func (t taskView) IsOpen() bool { return isTrouble(t.Gravest) }

func playViews(tasks []record.Task) []playView {
	outcomesEach := min(max(pageOutcomes/max(len(tasks), 1), 2), 100)
	views, texts, longest := make([]taskView, len(tasks)), 1, 0.0
	for i, task := range tasks {
		longest = max(longest, task.Seconds)
		views[i] = newTaskView(task, outcomesEach)
		for _, o := range views[i].Outcomes {
			texts += len(lists.Filter([]string{o.Message, o.Output, o.Diff}, func(text string) bool { return len(text) > 200 }))
		}
	}
	bytesEach := min(max(pageTaskBytes/texts, 200), 64<<10)
	var plays []playView
	for _, view := range views {
		view.Longest = longest
		for i := range view.Outcomes {
			o := &view.Outcomes[i]
			o.Message, o.Output, o.Diff = clip(o.Message, bytesEach), clip(o.Output, bytesEach), clip(o.Diff, bytesEach)
		}
		if len(plays) == 0 || plays[len(plays)-1].Name != view.Play {
			plays = append(plays, playView{Name: view.Play})
		}
		plays[len(plays)-1].Tasks = append(plays[len(plays)-1].Tasks, view)
	}
	return plays
}

func newTaskView(task record.Task, limit int) taskView {
	view := taskView{Task: task, Gravest: record.TaskSkipped, Warnings: capAt(foldWarnings(task.Results), limit)}
	view.Outcomes = abridge(foldResults(task.Results), limit, func(record.TaskStatus) bool { return true })
	slices.SortStableFunc(view.Outcomes, func(a, b outcome) int { return cmp.Compare(gravity(b.Status), gravity(a.Status)) })
	if len(view.Outcomes) > 0 {
		view.Gravest = view.Outcomes[0].Status
		view.Slowest = slices.MaxFunc(task.Results, func(a, b record.TaskResult) int { return cmp.Compare(a.Seconds, b.Seconds) })
	}
	view.Tally = strings.Join(lists.Map(lists.GroupBy(view.Outcomes, func(o outcome) record.TaskStatus { return o.Status }), func(alike []outcome) string {
		hosts := 0
		for _, o := range alike {
			hosts += len(o.Hosts)
		}
		return thousands(hosts) + " " + string(alike[0].Status)
	}), ", ")
	return view
}

type diffLine struct{ Class, Text string }

func diffLines(diff string) []diffLine {
	classes := map[style]string{green: "added", red: "removed", cyan: "hunk"}
	return lists.Map(linesOf(diff), func(line string) diffLine { return diffLine{classes[diffStyle(line)], line} })
}
