package load

import (
	"cmp"
	"path/filepath"
	"slices"

	"rdmarun/internal/module"
	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/internal/yamlfile"
	"rdmarun/playbooks/internal/scope"
)

func (l *loader) playbookFile(path string, from source.Position, context Inherited) {
	l.within(path, from, func(root *yamlfile.Node) {
		if root.IsNull() || root.Kind == yamlfile.List && len(root.Items) == 0 {
			l.problems.Addf(from, "the playbook %s has no plays", path)
			return
		}
		l.playbook(root, filepath.Dir(path), context)
	})
}

// playbook reads a list of plays. dir is "" for one that is built in.
func (l *loader) playbook(root *yamlfile.Node, dir string, context Inherited) {
	if !l.is(root, yamlfile.List, "a playbook") {
		return
	}
	if l.inventories[dir] == nil {
		inv, problems := l.Settings.Inventory.WithPlaybookDir(dir)
		l.problems = append(l.problems, problems...)
		l.inventories[dir] = cmp.Or(inv, l.Settings.Inventory)
	}
	context.Files = module.SearchPath{absolute(dir)}
	for _, node := range root.Items {
		if !l.is(node, yamlfile.Mapping, "a play") {
			continue
		}
		f := fields{l, node}
		play := &Play{At: node.At, Inventory: l.inventories[dir], Magic: value.NewDict("playbook_dir", absolute(dir))}
		if key := f.spelling("import_playbook"); key != "" {
			f.importPlaybook(key, dir, play, context)
		} else {
			f.withPlayKeywords().play(play, context)
		}
	}
}

// spelling returns the key that is name, with or without a collection's prefix.
func (f fields) spelling(name string) string {
	for _, entry := range f.node.Entries {
		if shortName(entry.Key.Text) == name {
			return entry.Key.Text
		}
	}
	return ""
}

func (f fields) importPlaybook(key, dir string, play *Play, context Inherited) {
	f.checkKeys("import_playbook", words("name vars tags when "+key))
	context = f.inherit(play, f.withVars(context))
	node := f.node.Get(key)
	if name, isBuiltin := builtinName(node.Text); isBuiltin {
		f.builtinPlaybook(name, dir, node.At, context)
	} else if path := f.findFile(scope.Keyword{Name: key, Value: node.Value(), At: node.At}, "", play, &context); path != "" {
		f.playbookFile(path, node.At, context)
	}
}

func (f fields) play(play *Play, imported Inherited) {
	before := len(f.problems)
	f.checkKeys("a play", playKeywords)
	if f.node.Get("hosts").IsNull() && !f.hasMistakeSince(before) {
		f.problems.Addf(play.At, `a play needs "hosts"`)
	}
	// The vars of import_playbook override the play's own.
	context := imported
	context.Vars = nil
	context = f.withVars(context)
	context.Vars = extended(context.Vars, imported.Vars...)
	context = f.inherit(play, f.withVarsFiles(play, context))

	f.now("hosts", play, &context, func(r *scope.Reader, k scope.Keyword) { f.selectHosts(play, r, k) })
	play.Name = cmp.Or(f.label(f.keyword("name", asText).Value, play, &context), play.Pattern)
	play.Magic.Set("ansible_play_name", play.Name)
	play.Magic.Set("ansible_play_hosts_all", play.Hosts)
	f.pacing(play, &context)

	play.Handlers = f.handlers(play, context)
	play.Steps = f.sections(play, context)
	f.checkNotifications(play)
	f.Plays = append(f.Plays, play)
}

// label evaluates a name before the run, and leaves it as written if it cannot.
func (l *loader) label(name any, play *Play, context *Inherited) string {
	if name == nil {
		return ""
	}
	if evaluated, err := l.Scope(play, context, "").Evaluator().Resolve(name); err == nil {
		name = evaluated
	}
	return value.Text(name)
}

func (f fields) pacing(play *Play, context *Inherited) {
	play.MaxFailPercentage = 100
	if len(play.Hosts) > 0 {
		play.Batches = [][]string{play.Hosts}
	}
	f.now("serial", play, context, func(r *scope.Reader, k scope.Keyword) { play.Batches = batches(play.Hosts, r, k) })
	f.now("max_fail_percentage", play, context, func(r *scope.Reader, k scope.Keyword) {
		if play.MaxFailPercentage = r.Percentage(k); play.MaxFailPercentage > 100 {
			r.Fail(k.Problemf("must not be more than 100"))
		}
	})
	f.now("strategy", play, context, func(r *scope.Reader, k scope.Keyword) {
		if strategy := r.Text(k, "linear"); shortName(strategy) != "linear" {
			r.Fail(k.Problemf("rdmarun does not support the strategy %q, only linear", strategy))
		}
	})
}

func (f fields) sections(play *Play, context Inherited) []Step {
	gather, force := true, f.Settings.ForceHandlers
	f.now("gather_facts", play, &context, func(r *scope.Reader, k scope.Keyword) { gather = r.Bool(k, true) })
	f.now("force_handlers", play, &context, func(r *scope.Reader, k scope.Keyword) { force = r.Bool(k, force) })
	var steps []Step
	if gather {
		steps = append(steps, f.gatherFacts(play, context))
	}
	flush := &Task{At: play.At, Action: "meta", Meta: FlushHandlers, Implicit: true}
	for _, name := range []string{"pre_tasks", "tasks", "post_tasks"} {
		section := f.stepList(f.node.Get(name), name, place{play: play}, context)
		if force {
			steps = append(steps, &Block{Body: section, Always: []Step{flush}})
		} else {
			steps = append(append(steps, section...), flush)
		}
	}
	return steps
}

func (l *loader) gatherFacts(play *Play, context Inherited) *Task {
	context.RunOnce = scope.Keyword{}
	if len(context.Tags) == 0 {
		context.Tags = []string{"always"}
	}
	task := &Task{
		Inherited: context, At: play.At, Name: "Gathering Facts", Action: "setup",
		Module: l.Settings.Modules.Find("setup"), Implicit: true,
	}
	if task.Module == nil {
		task.flawed = true
		l.problems.Addf(play.At, "gather_facts needs the module setup")
	}
	return task
}

func (f fields) handlers(play *Play, context Inherited) []*Task {
	handlers := slices.Collect(Tasks(f.stepList(f.node.Get("handlers"), "handlers", place{play: play, handlers: true}, context)))
	names, winners := make([]string, len(handlers)), map[string]*Task{}
	for i, handler := range handlers {
		names[i] = f.label(handler.Name, play, &handler.Inherited)
		// A name goes to its first handler in the last file that has one.
		if winner := winners[names[i]]; names[i] != "" && (winner == nil || winner.At.File != handler.At.File) {
			winners[names[i]] = handler
		}
	}
	for i, handler := range handlers {
		if winner := winners[names[i]]; winner == handler {
			handler.Topics = append(handler.Topics, names[i])
		} else if winner != nil {
			handler.Topics = slices.DeleteFunc(handler.Topics, func(topic string) bool { return slices.Contains(winner.Topics, topic) })
		}
		if len(handler.Topics) == 0 {
			f.problems.Warnf(handler.At, "this handler can never be notified: it needs a name of its own, or listen")
		}
	}
	return handlers
}

func (l *loader) checkNotifications(play *Play) {
	for _, task := range slices.AppendSeq(slices.Clone(play.Handlers), Tasks(play.Steps)) {
		topics, isList := task.Notify.Value.([]any)
		if !isList {
			topics = []any{task.Notify.Value}
		}
		for _, topic := range topics {
			if name, ok := topic.(string); ok && name != "" {
				_, err := play.Notified(name)
				l.problems.Add(task.Notify.At, err)
			}
		}
	}
}
