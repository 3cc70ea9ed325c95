package load

import (
	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

func (r *preflight) routes(task *Task, hosts []string) {
	// Most tasks reach their hosts just as the one before did.
	key := routeKey{play: r.play, login: task.Login.Places(), hosts: len(hosts), role: task.Role}
	if len(hosts) > 0 {
		key.first = hosts[0]
	}
	if len(task.Params) > 0 {
		key.params = task.Params[len(task.Params)-1]
	}
	if len(task.Vars) > 0 {
		key.vars = task.Vars[len(task.Vars)-1]
	}
	if r.checked[key] {
		return
	}
	settled := true
	for _, host := range hosts {
		static := &staticScope{scope: r.Scope(r.play, &task.Inherited, host), runtime: r.runtime}
		settled = r.route(task, static, static) && settled
	}
	r.checked[key] = settled
}

type routeKey struct {
	play         *Play
	login        scope.LoginPlaces
	vars, params *value.Dict
	role         *Role
	first        string
	hosts        int
}

func (r *preflight) delegate(task *Task, static *staticScope) {
	var name string
	sure := static.isStatic(func(e scope.Evaluator) { name = (&scope.Reader{Evaluator: e}).Text(task.DelegateTo, "") })
	if may, _ := runs(task, static); may && sure && name != "" {
		r.route(task, static, &staticScope{scope: static.scope.On(name), runtime: r.runtime})
	}
}

// route checks the way to the host of there, for a task on the host of static.
// It is not settled if it is wrong, but this task may not take it.
func (r *preflight) route(task *Task, static, there *staticScope) (settled bool) {
	var route scope.Route
	var err error
	host := there.scope.Host
	there.routing = true
	sure := static.isStatic(func(e scope.Evaluator) {
		reader := &scope.Reader{Evaluator: e}
		route = reader.Route(host, scope.Evaluator{Variables: there, Files: there}, task.Login, &r.Settings.LoginDefaults)
		err = reader.Err
	})
	r.anyLocal = r.anyLocal || route.Target.Local && !task.DelegateTo.Given()
	if !sure || there.dynamic {
		return true
	}
	setting := route.Target
	setting.Address, setting.Password = "", ""
	if err == nil {
		if _, seen := r.targets[setting]; !seen {
			r.targets[setting] = r.Settings.Dialer.Check(route.Target)
		}
		err = r.targets[setting]
	}
	if err == nil {
		return true
	}
	// A task that may not run may rest on variables that only then exist.
	may, must := runs(task, static)
	if !may || jinja.IsUndefined(err) && (!must || task.Loop != nil) {
		return false
	}
	r.report(host, "", source.Position{}, err, false)
	return true
}
