package page

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

const (
	// mostResultGroups is shared out among the tasks, and mostTaskBytes among their groups.
	mostResultGroups = 3000
	mostTaskBytes    = 1500 << 10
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
	Groups   []report.ResultGroup
	Warnings capped[report.Remark]
	// Slowest is the result that took longest, and Longest the seconds of the run's longest task.
	Slowest record.TaskResult
	Longest float64
}

func (t taskView) IsOpen() bool { return report.IsTrouble(t.Gravest) }

func playViews(tasks []record.Task) []playView {
	groupsEach := min(max(mostResultGroups/max(len(tasks), 1), 2), 100)
	views, texts, longest := make([]taskView, len(tasks)), 1, 0.0
	for i, task := range tasks {
		longest = max(longest, task.Seconds)
		views[i] = newTaskView(task, groupsEach)
		for _, o := range views[i].Groups {
			texts += lists.Count([]string{o.Message, o.Output, o.Diff}, func(text string) bool { return len(text) > 200 })
		}
	}
	bytesEach := min(max(mostTaskBytes/texts, 200), 64<<10)
	var plays []playView
	for _, view := range views {
		view.Longest = longest
		for i := range view.Groups {
			o := &view.Groups[i]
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
	view := taskView{Task: task, Gravest: record.TaskSkipped, Warnings: capAt(report.FoldWarnings(task.Results), limit)}
	view.Groups = report.Abridge(report.FoldResults(task.Results), limit, func(record.TaskStatus) bool { return true })
	slices.SortStableFunc(view.Groups, func(a, b report.ResultGroup) int {
		return cmp.Compare(report.TaskGravity(b.Status), report.TaskGravity(a.Status))
	})
	if len(view.Groups) > 0 {
		view.Gravest = view.Groups[0].Status
		view.Slowest = slices.MaxFunc(task.Results, func(a, b record.TaskResult) int { return cmp.Compare(a.Seconds, b.Seconds) })
	}
	statuses := lists.Map(task.Results, func(r record.TaskResult) string { return string(r.Status) })
	gravestFirst := lists.Map(view.Groups, func(o report.ResultGroup) string { return string(o.Status) })
	view.Tally = report.Tally(statuses, lists.Distinct(gravestFirst)...)
	return view
}

type diffLine struct{ Class, Text string }

func diffLines(diff string) []diffLine {
	return lists.Map(report.LinesOf(diff), func(line string) diffLine { return diffLine{report.DiffLineKind(line), line} })
}
