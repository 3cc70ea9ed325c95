package module

import (
	"encoding/json"
	"path/filepath"
	"reflect"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/record"
)

// settingsOf notes what a task ran with on each of its hosts.
func (m *Module) settingsOf(fleet Fleet, calls []Call) record.TaskSettings {
	settings := record.TaskSettings{Module: m.Name}
	for _, absent := range fleet.Absent {
		settings.Absent = append(settings.Absent, absent.Name)
	}
	groups := map[[2]string]int{}
	for _, call := range calls {
		variables := value.NewDict()
		for _, name := range m.RestsOn {
			// One that cannot be evaluated has failed the task.
			if v, _, err := call.host.Variables.Lookup(name); err == nil && isGiven(v) {
				variables.Set(name, v)
			}
		}
		key := [2]string{objectJSON(call.arguments()), objectJSON(variables)}
		if _, known := groups[key]; !known {
			groups[key] = len(settings.Groups)
			settings.Groups = append(settings.Groups, record.HostSettings{Arguments: json.RawMessage(key[0]), Variables: json.RawMessage(key[1])})
		}
		group := &settings.Groups[groups[key]]
		group.Hosts = append(group.Hosts, call.host.Name)
	}
	return settings
}

// arguments returns those that were given, with paths that hold in any folder.
func (c Call) arguments() *value.Dict {
	arguments := value.NewDict()
	for _, argument := range c.module.Arguments() {
		if v, _ := c.given.Get(argument.Name); isGiven(v) {
			arguments.Set(argument.Name, v)
		}
	}
	if lister, ok := reflect.TypeAssert[InputLister](c.args); ok {
		for _, input := range lister.Inputs() {
			if paths, _ := c.host.Files.Find(input); len(paths) == 1 {
				if path, err := filepath.Abs(paths[0]); err == nil {
					arguments.Set(input.Argument, path)
				}
			}
		}
	}
	return arguments
}

// objectJSON writes as text the values that JSON has no form for, such as infinity.
func objectJSON(object *value.Dict) string {
	plain := value.NewDict()
	for name, v := range object.All() {
		if !json.Valid([]byte(value.JSON(v, ""))) {
			v = value.Text(v)
		}
		plain.Set(name, v)
	}
	return value.JSON(plain, "")
}
