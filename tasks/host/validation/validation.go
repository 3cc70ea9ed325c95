// Package validation holds what the modules that judge the fabric share: their
// settings, which they record so that a recheck can repeat them, and their findings' last steps.
package validation

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/record"
)

// Member is a host with all the settings that it is judged by.
type Member[A any] struct {
	module.Member[A]
	Vars Variables
}

// Run is such a module's work. It reads no setting but those of its members.
type Run[A any] func(ctx context.Context, fleet module.Fleet, members []Member[A]) (module.FleetResult, error)

// Module returns a module that takes its settings from the task and the variables, and records them.
func Module[A any](info module.Info, run Run[A]) *module.Module {
	info.VariableDefaults = true
	return module.NewFleet(info, func(ctx context.Context, fleet module.Fleet, given []module.Member[A]) (module.FleetResult, error) {
		members := lists.Map(given, func(m module.Member[A]) Member[A] { return Member[A]{m, ReadVariables(m.Variables.Lookup)} })
		result, err := run(ctx, fleet, members)
		RecordSettings(info.Name, fleet, members, &result.Update)
		return result, err
	})
}

// RecordSettings notes what a task ran with on each of its hosts.
func RecordSettings[A any](name string, fleet module.Fleet, members []Member[A], learnt *record.Update) {
	if len(members) == 0 {
		return
	}
	settings := record.TaskSettings{Module: name, ReferenceGbps: learnt.ReferenceGbps, Absent: lists.Map(fleet.Absent, func(a module.Absent) string { return a.Name })}
	own := lists.Map(members, func(m Member[A]) record.HostSettings {
		return record.HostSettings{Hosts: []string{m.Name}, Arguments: encode(m.arguments()), Variables: encode(m.Vars.given)}
	})
	for _, alike := range lists.GroupBy(own, func(s record.HostSettings) string { return fmt.Sprintf("%q %q", s.Arguments, s.Variables) }) {
		alike[0].Hosts = lists.Map(alike, func(s record.HostSettings) string { return s.Hosts[0] })
		settings.Groups = append(settings.Groups, alike[0])
	}
	learnt.Settings = append(learnt.Settings, settings)
}

// arguments returns those that were given, with paths that hold in any folder.
func (m Member[A]) arguments() *value.Dict {
	given := m.Given.Clone()
	if lister, ok := reflect.TypeAssert[module.InputLister](reflect.ValueOf(m.Args)); ok {
		for _, input := range lister.Inputs() {
			if paths, _ := m.Files.Find(input); len(paths) == 1 {
				if path, err := filepath.Abs(paths[0]); err == nil {
					given.Set(input.Argument, path)
				}
			}
		}
	}
	return given
}

// encode writes as text the values that JSON has no form for, such as infinity.
func encode(given *value.Dict) record.Values {
	values := record.Values{}
	for name, v := range given.All() {
		text := value.JSON(v, "")
		if !json.Valid([]byte(text)) {
			text = value.JSON(value.Text(v), "")
		}
		if v != nil && v != (value.Omitted{}) {
			values[value.Text(name)] = json.RawMessage(text)
		}
	}
	return values
}
