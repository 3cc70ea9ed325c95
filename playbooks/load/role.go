package load

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// Role is one use of a role.
type Role struct {
	// Name has the role's collection in it, if there is one.
	Name string
	// Identity is shared by the uses that are the same, and so run once on a host.
	Identity        string
	AllowDuplicates bool

	path         string
	parent       *Role
	isDependency bool
}

// roleCall is what a playbook says when it asks for a role.
type roleCall struct {
	Target
	at     source.Position
	params *value.Dict
	// identity holds the parameters and keywords that tell this use from others.
	identity     string
	isDependency bool
	// overridesDuplicates is set for include_role and import_role, whose own allow_duplicates counts.
	overridesDuplicates bool
}

// loadedRole is a role with its dependencies, which come first in each list.
type loadedRole struct {
	steps          []Step
	defaults, vars []*value.Dict
}

// roleKeywords are the keys of an entry of roles that are not parameters.
const roleKeywords = commonKeywords + `role when delegate_to delegate_facts `

// roles reads a play's roles, or a role's dependencies.
func (l *loader) roles(list *yamlfile.Node, what string, where place, context Inherited) (all loadedRole) {
	if list.IsNull() || !l.is(list, yamlfile.List, what) {
		return all
	}
	for _, entry := range list.Items {
		call, context, ok := l.roleEntry(entry, where.play, context)
		if !ok || !l.countStep(entry.At) {
			continue
		}
		call.isDependency = what == "dependencies"
		role := l.role(call, where, context)
		all.steps = append(all.steps, role.steps...)
		all.defaults, all.vars = append(all.defaults, role.defaults...), append(all.vars, role.vars...)
	}
	return all
}

func (l *loader) roleEntry(entry *yamlfile.Node, play *Play, context Inherited) (call roleCall, _ Inherited, ok bool) {
	name := entry
	if entry.Kind == yamlfile.Mapping {
		name = cmp.Or(entry.Get("role"), entry.Get("name"), entry.Get("src"))
		keywords, params := &yamlfile.Node{At: entry.At, Kind: yamlfile.Mapping}, &yamlfile.Node{At: entry.At, Kind: yamlfile.Mapping}
		for _, pair := range entry.Entries {
			switch key := pair.Key.Text; {
			case roleKeywords.has(key):
				keywords.Entries = append(keywords.Entries, pair)
			case key == "debugger":
				l.problems = append(l.problems, unknownKeyword(pair.Key, "a role", ""))
			case entry.Get("role") == nil && entry.Get("src") != nil && wordList("src scm version").has(key): // for ansible-galaxy
			default:
				params.Entries = append(params.Entries, pair)
			}
		}
		f := fields{l, keywords}
		context = f.withVars(context)
		call.params = l.variables(params, "a role's parameters")
		context.Params = extended(context.Params, call.params)
		context = f.inherit(play, context)
		call.identity = identityText(params, entry.Get("vars"), entry.Get("when"), entry.Get("tags"))
	}
	if name.IsNull() || name.Kind != yamlfile.Scalar {
		l.problems.Addf(entry.At, "a role needs a name")
		return call, context, false
	}
	call.at, call.validate = name.At, true
	l.evaluateStatic(scope.Keyword{Name: "role", Value: name.Value(), At: name.At}, play, &context, func(r *scope.Reader, k scope.Keyword) {
		if text := r.Text(k, ""); r.Err == nil {
			r.Fail(l.findRole(text, &context, &call.Target))
		}
		ok = r.Err == nil
	})
	return call, context, ok
}

func identityText(nodes ...*yamlfile.Node) (text string) {
	for _, node := range nodes {
		if vars, isMapping := node.Value().(*value.Dict); isMapping {
			for _, name := range slices.Sorted(slices.Values(vars.Names())) {
				v, _ := vars.Get(name)
				text += name + "=" + value.Repr(v) + " "
			}
		} else if !node.IsNull() {
			text += value.Repr(node.Value())
		}
		text += "\n"
	}
	return strings.TrimRight(text, "\n")
}

func (l *loader) role(call roleCall, where place, context Inherited) (loaded loadedRole) {
	role := &Role{
		Name: call.name, path: call.path, parent: context.Role, isDependency: call.isDependency,
		Identity: strings.Join(append(call.from[:], call.path, call.identity), "\x00"),
	}
	l.notePlugins(call.path)
	defaults, vars := l.roleVariables(call, "defaults", call.from[defaultsFrom]), l.roleVariables(call, "vars", call.from[varsFrom])
	context = context.inRole(role, call.collection)
	outer := context
	context.Defaults, context.RoleVars = extended(outer.Defaults, defaults), extended(outer.RoleVars, vars)

	var meta *yamlfile.Node
	if path := firstFile(filepath.Join(call.path, "meta", "main")); path != "" {
		l.within(path, call.at, func(root *yamlfile.Node) {
			if root.IsNull() || !l.is(root, yamlfile.Mapping, "a role's meta/main.yml") {
				return
			}
			meta = root
			f := fields{l, root}
			f.checkKeys("a role's meta/main.yml", "galaxy_info dependencies allow_duplicates argument_specs collections")
			f.staticKeyword("allow_duplicates", where.play, &context, func(r *scope.Reader, k scope.Keyword) { role.AllowDuplicates = r.Bool(k, false) })
			f.staticKeyword("collections", where.play, &context, func(r *scope.Reader, k scope.Keyword) {
				context.collections = extended(context.collections, r.Texts(k)...)
			})
			loaded = l.roles(root.Get("dependencies"), "dependencies", where, context)
		})
	}
	if call.overridesDuplicates {
		role.AllowDuplicates = call.allowDuplicates
	}
	loaded.defaults, loaded.vars = append(loaded.defaults, defaults), append(loaded.vars, vars)
	context.Defaults, context.RoleVars = extended(outer.Defaults, loaded.defaults...), extended(outer.RoleVars, loaded.vars...)
	where.exports.roles = append(where.exports.roles, usedRole{role.Name, call.isDependency, where.private, defaults, vars})

	forHandlers := context
	forHandlers.Notify = scope.Keyword{}
	where.handlers = true
	l.addHandlers(where, l.roleTasks(call, "handlers", call.from[handlersFrom], where, forHandlers))
	where.handlers = false
	steps := slices.Concat(l.argumentSpecTask(call, meta, context), l.roleTasks(call, "tasks", call.from[tasksFrom], where, context))
	loaded.steps = append(loaded.steps, &Block{Body: steps, Role: role})
	return loaded
}

// inRole returns the context of a role's own files, before its variables are added.
func (c Inherited) inRole(role *Role, collection string) Inherited {
	short := strings.TrimPrefix(role.Name, collection+".")
	c.RoleMagic = value.NewDict("role_name", short, "ansible_role_name", role.Name, "role_path", role.path)
	if c.collections = nil; collection != "" {
		c.collections = []string{collection}
		c.RoleMagic.Set("ansible_collection_name", collection)
	}
	var names, paths []string
	for child := role; child.parent != nil; child = child.parent {
		if !child.isDependency {
			names, paths = append(names, child.parent.Name), append(paths, child.parent.path)
		}
	}
	if len(names) > 0 {
		c.RoleMagic.Update(value.NewDict("ansible_parent_role_names", names, "ansible_parent_role_paths", paths))
	}
	c.Role = role
	return c.inFolder(role.path)
}

// inFolder sets the search path for a file of tasks in dir: its role, the roles
// that asked for that, dir itself, and the playbook's folder.
func (c Inherited) inFolder(dir string) Inherited {
	var files module.SearchPath
	for role := c.Role; role != nil; role = role.parent {
		files = append(files, role.path)
	}
	c.Files = slices.Compact(append(lists.Distinct(append(files, absolute(dir))), c.playbookDir()))
	return c
}

func (c Inherited) playbookDir() string { return c.Files[len(c.Files)-1] }

func (l *loader) roleTasks(call roleCall, folder, from string, where place, context Inherited) []Step {
	if path := l.roleFile(call, folder, from); path != "" {
		return l.taskFile(path, call.at, where, context)
	}
	return nil
}

// roleFile finds main.yml, or the file that tasks_from and its peers name. Only
// those must exist.
func (l *loader) roleFile(call roleCall, folder, from string) string {
	path, err := call.file(folder, from)
	l.problems.Add(call.at, err)
	return path
}

func (t Target) file(folder, from string) (string, error) {
	stem := filepath.Join(t.path, folder, cmp.Or(from, "main"))
	path := firstFile(stem)
	if path == "" && (folder == "vars" || folder == "defaults") && isFolder(stem) {
		path = stem
	}
	if path == "" && from != "" {
		return "", source.Problem{Message: "the role " + t.name + " has no " + filepath.Join(folder, from)}
	}
	return path, nil
}

// maxFolderDepth ends a link that leads back up, in a folder of variables.
const maxFolderDepth = 16

func (l *loader) roleVariables(call roleCall, folder, from string) *value.Dict {
	vars := value.NewDict()
	var read func(path string, depth int)
	read = func(path string, depth int) {
		entries, err := os.ReadDir(path)
		if err != nil {
			vars.Update(l.variablesFile(path, call.at))
		}
		for _, entry := range entries {
			name := entry.Name()
			if depth < maxFolderDepth && name[0] != '.' && !strings.HasSuffix(name, "~") && slices.Contains(extensions(), filepath.Ext(name)) {
				read(filepath.Join(path, name), depth+1)
			}
		}
	}
	if path := l.roleFile(call, folder, from); path != "" {
		read(path, 0)
	}
	return vars
}
