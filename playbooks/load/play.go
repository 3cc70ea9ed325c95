package load

import (
	"cmp"
	"path/filepath"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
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
		l.inventories[dir], l.problems = inv, append(l.problems, problems...)
	}
	context.Files = module.SearchPath{absolute(dir)}
	if dir != "" {
		l.notePlugins(absolute(dir))
	}
	for _, node := range root.Items {
		if !l.is(node, yamlfile.Mapping, "a play") {
			continue
		}
		f := fields{l, node}
		play := &Play{At: node.At, Inventory: l.inventories[dir], Magic: value.NewDict("playbook_dir", absolute(dir))}
		if key := cmp.Or(f.keyFor("import_playbook"), f.keyFor("include")); key != "" {
			f.importPlaybook(key, dir, play, context)
		} else {
			f.withRemoteUser().withPlayKeywords().play(play, context)
		}
	}
}

// keyFor returns the key that is name, with or without a collection's prefix.
func (f fields) keyFor(name string) string {
	for _, entry := range f.node.Entries {
		if shortName(entry.Key.Text) == name {
			return entry.Key.Text
		}
	}
	return ""
}

func (f fields) importPlaybook(key, dir string, play *Play, context Inherited) {
	f.checkKeys("import_playbook", wordList("name vars tags when "+key))
	context = f.inherit(play, f.withVars(context))
	node := f.node.Get(key)
	if name, isBuiltin := builtinName(node.Text); isBuiltin {
		f.builtinPlaybook(name, dir, node.At, context)
	} else if _, stem := f.inCollection(node.Text, "playbooks", &context); stem != "" && firstFile(stem) != "" {
		f.playbookFile(firstFile(stem), node.At, context)
	} else if path := f.findFile(scope.Keyword{Name: key, Value: node.Value(), At: node.At}, play, &context); path != "" {
		f.playbookFile(path, node.At, context)
	}
}

func (f fields) play(play *Play, imported Inherited) {
	before := len(f.problems)
	f.checkKeys("a play", playKeywords)
	if f.node.Get("hosts").IsNull() && !f.hasMistakeSince(before) {
		f.problems.Addf(play.At, `a play needs "hosts"`)
	}
	context := imported
	context.Vars = nil
	// The vars of import_playbook override the play's own.
	play.Vars = append([]*value.Dict{f.lazyVariables(f.node.Get("vars"), "vars")}, imported.Vars...)
	f.prompts(play, &context)
	f.varsFiles(play, &context)
	play.Context = f.inherit(play, context)

	f.chooseHosts(play)
	play.Name = cmp.Or(f.label(f.keyword("name", asText).Value, play, &context), play.Pattern)
	play.Magic.Set("ansible_play_name", play.Name)
	f.pacing(play, &context)
	f.sections(play)
	f.checkVarsFiles(play)
	f.preload(play, slices.Concat(play.Steps, stepsOf(play.Handlers.List)), nil)
	f.checkNotifications(play)
	f.checkStrategy(play)
	play.findDeferredErrors()
	for task := range play.allTasks() {
		f.inventoryChanges = f.inventoryChanges || task.changesInventory()
	}
	f.Plays = append(f.Plays, play)
}

func (t *Task) changesInventory() bool {
	return t.Meta == RefreshInventory || t.Module != nil && wordList("add_host group_by").has(t.Module.Name) ||
		t.Include != nil && t.Include.mayLoadOthers && len(t.Include.preloadedBodies) == 0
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
	f.staticKeyword("max_fail_percentage", play, context, func(r *scope.Reader, k scope.Keyword) {
		if play.MaxFailPercentage = r.Percentage(k); play.MaxFailPercentage > 100 {
			r.Fail(k.Problemf("must not be more than 100"))
		}
	})
	f.strategy(play, context)
}

func (f fields) sections(play *Play) {
	context := play.Context
	gather, force := true, f.Settings.ForceHandlers
	f.staticKeyword("gather_facts", play, &context, func(r *scope.Reader, k scope.Keyword) { gather = r.Bool(k, gather) })
	f.staticKeyword("force_handlers", play, &context, func(r *scope.Reader, k scope.Keyword) { force = r.Bool(k, force) })
	if gather {
		play.Steps = []Step{f.gatherFacts(play, context)}
	}
	where := place{play: play, exports: &roleExports{}}
	roles := f.roles(f.node.Get("roles"), "roles", where, context).steps
	// The names of imports and handlers may use the variables of roles.
	play.addRoles(*where.exports)
	*where.exports = roleExports{}
	forHandlers := place{play: play, exports: where.exports, handlers: true}
	f.addHandlers(forHandlers, f.stepList(f.node.Get("handlers"), "handlers", forHandlers, context))

	flush := &Task{At: play.At, Action: "meta", Meta: FlushHandlers, Implicit: true}
	for _, name := range []string{"pre_tasks", "tasks", "post_tasks"} {
		section := f.stepList(f.node.Get(name), name, where, context)
		if name == "tasks" {
			section = slices.Concat(roles, section)
		}
		if force {
			play.Steps = append(play.Steps, &Block{Body: section, Always: []Step{flush}})
		} else {
			play.Steps = append(append(play.Steps, section...), flush)
		}
	}
	play.addRoles(*where.exports)
}

func (f fields) gatherFacts(play *Play, context Inherited) *Task {
	context.RunOnce = scope.Keyword{}
	if len(context.Tags) == 0 {
		context.Tags = []string{"always"}
	}
	task := &Task{
		Inherited: context, At: play.At, Name: "Gathering Facts", Action: "setup",
		Module: f.Settings.Modules.Find("setup"), Implicit: true,
	}
	args := &yamlfile.Node{At: play.At, Kind: yamlfile.Mapping}
	args.Entries = lists.Filter(f.node.Entries, func(entry yamlfile.Entry) bool { return wordList("gather_subset gather_timeout").has(entry.Key.Text) })
	before := len(f.problems)
	fields{loader: f.loader}.arguments(task, yamlfile.Entry{Key: args, Value: args})
	task.invalid = f.hasMistakeSince(before)
	return task
}

// withRemoteUser returns a play in which user has today's name.
func (f fields) withRemoteUser() fields {
	user := f.node.Get("user")
	if user == nil {
		return f
	}
	if f.node.Get("remote_user") != nil {
		f.problems.Addf(user.At, "a play cannot have both user and remote_user")
	}
	play := without(f.node, "user remote_user")
	play.Entries = extended(play.Entries, yamlfile.Entry{Key: literal(user.At, "remote_user"), Value: user})
	return fields{f.loader, play}
}

// withPlayKeywords returns a play with the configured keywords that it does not set itself.
func (f fields) withPlayKeywords() fields {
	defaults, problems := yamlfile.Parse(&source.File{Path: "ansible.cfg or ANSIBLE_* (as keywords of a play)", Text: f.Settings.PlayKeywords})
	if f.problems = append(f.problems, problems...); defaults == nil {
		return f
	}
	play := *f.node
	for _, entry := range defaults.Entries {
		if play.Get(entry.Key.Text) == nil {
			play.Entries = extended(play.Entries, entry)
		}
	}
	f.node = &play
	return f
}
