package load

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"rdmarun/internal/text/source"
)

func splitTags(lists []string) []string {
	var tags []string
	for _, list := range lists {
		for tag := range strings.SplitSeq(list, ",") {
			if tag = strings.TrimSpace(tag); tag != "" {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

// covers reports whether one of the wanted tags, special or not, covers a task.
func covers(wanted, tags []string) bool {
	never := slices.Contains(tags, "never")
	return slices.ContainsFunc(wanted, func(tag string) bool {
		switch tag {
		case "all":
			return !never
		case "tagged":
			return len(tags) > 0 && !never
		case "untagged":
			return len(tags) == 0
		}
		return slices.Contains(tags, tag)
	})
}

func (s Settings) runTags() []string {
	if len(s.Tags) == 0 {
		return []string{"all"}
	}
	return s.Tags
}

func (s Settings) selects(task *Task) bool {
	if task.Implicit && task.Meta != "" {
		return true
	}
	always := slices.Contains(task.Tags, "always")
	if slices.Contains(s.SkipTags, "all") {
		return always && !slices.Contains(s.SkipTags, "always")
	}
	return (always || covers(s.runTags(), task.Tags)) && !covers(s.SkipTags, task.Tags)
}

// prune drops the tasks that the tags leave out, also from the includes that are
// loaded. Tags have no say in handlers.
func (s Settings) prune(steps []Step, handlers bool) []Step {
	return keepTasks(steps, func(task *Task) bool {
		task.selected = handlers || s.selects(task)
		for _, body := range task.Include.preloaded() {
			body.Steps = s.prune(body.Steps, handlers)
			s.prune(stepsOf(body.handlers), true)
		}
		return task.selected
	})
}

// keepTasks asks keep about each task in order.
func keepTasks(steps []Step, keep func(*Task) bool) (kept []Step) {
	for _, step := range steps {
		switch step := step.(type) {
		case *Task:
			if !keep(step) {
				continue
			}
		case *Block:
			step.Body, step.Rescue, step.Always = keepTasks(step.Body, keep), keepTasks(step.Rescue, keep), keepTasks(step.Always, keep)
		}
		kept = append(kept, step)
	}
	return kept
}

// skipToStart drops the tasks before the one that --start-at-task names. Facts
// are still gathered.
func (l *loader) skipToStart() {
	wanted, started := l.Settings.StartAtTask, false
	if wanted == "" {
		return
	}
	// A name is no path, so * matches its slashes too.
	flat := strings.NewReplacer("/", "\x00").Replace
	matches := func(name string) bool {
		matched, _ := path.Match(flat(wanted), flat(name))
		return matched || name == wanted
	}
	var known []string
	for _, play := range l.Plays {
		play.Steps = keepTasks(play.Steps, func(task *Task) bool {
			if name := task.WrittenName(); !task.Implicit {
				known = append(known, name)
				started = started || matches(name) || matches(task.Title(name))
			}
			return started || task.Implicit
		})
	}
	if !started && !l.hasMistakeSince(0) {
		hint := cmp.Or(source.Suggest(wanted, known), "--list-tasks lists them; one within an include cannot be started at")
		l.problems.AddWithHint(source.Position{}, hint, "--start-at-task: no task is named %q", wanted)
	}
}

// selectTasks drops the tasks that the tags leave out. A run that they leave
// with nothing to do would pass without cause, so it is refused.
func (l *loader) selectTasks() {
	l.skipToStart()
	settings := l.Settings
	known, anySelected := []string{"all", "tagged", "untagged", "always", "never"}, false
	for _, play := range l.Plays {
		play.walk(func(task *Task, way []guard) {
			known = append(known, task.Tags...)
			asked := len(settings.Tags) == 0 || covers(settings.Tags, task.Tags)
			if task.Include != nil && task.Include.mayLoadOthers && len(task.Include.preloadedBodies) == 0 {
				asked = true // what it includes may have the tag
			}
			reached := !slices.ContainsFunc(way, func(g guard) bool { return !settings.selects(g.task) })
			isWork := !task.Implicit && task.Handler == "" && (len(play.Hosts) > 0 || play.Late)
			anySelected = anySelected || isWork && reached && asked && settings.selects(task)
		})
		play.Steps = settings.prune(play.Steps, false)
		settings.prune(stepsOf(play.Handlers.List), true)
	}
	wanted := slices.Concat(settings.Tags, settings.SkipTags)
	if len(wanted) == 0 || l.hasMistakeSince(0) {
		return
	}
	for _, tag := range wanted {
		if !slices.Contains(known, tag) {
			l.problems.WarnWithHint(source.Position{}, source.Suggest(tag, known), "no task has the tag %q", tag)
		}
	}
	if !anySelected {
		l.problems.Addf(source.Position{}, "the tags select no task")
	}
}
