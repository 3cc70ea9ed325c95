package recheck

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/nccl"
)

var (
	// ofThisRun are never taken from a report. How a run waits for others says nothing of how it measures, and leave to disturb jobs is for one run.
	ofThisRun = []string{"lock", "lock_wait", "allow_busy"}
	// ofTheRecheck are taken from nowhere, since the recheck picks its own partners and judges for itself.
	ofTheRecheck = []string{"fatal", "partners", "pairs"}
)

// steers reports whether a variable is one of the settings that a report holds.
func steers(name string) bool {
	return slices.Contains(validation.VariableNames(), name) || slices.ContainsFunc(modules, func(module string) bool {
		argument, own := strings.CutPrefix(name, module+"_")
		return own && !slices.Contains(ofThisRun, argument)
	})
}

// reaches reports whether a variable for an argument applies to a task. As in validate, those meant for bandwidth leave latency alone.
// As in accept, the duration is the burn-in's.
func (s *session) reaches(argument string, group *record.HostSettings) bool {
	if argument == "duration" && s.burnsIn {
		return soaks(*group)
	}
	program, _ := valueOf(group.Arguments["tool"]).(string)
	return !tool.Settings{Tool: program}.Latency() || !slices.Contains(s.latencyArguments, argument)
}

// settings finds one host's settings for a task. They are the report's, but the user's own
// variables win, and the inventory's serve a host that took no part before.
type settings struct {
	*session
	task      task
	group     *record.HostSettings
	newcomer  bool
	inventory validation.Lookup
}

// find returns a setting's value, and whether that is not the report's.
func (s settings) find(name string, stored json.RawMessage, inventoryFirst bool) (v any, replaced bool, err error) {
	v = valueOf(stored)
	// A report, which anyone may have written, must not choose what root runs.
	withheld := v == record.Withheld || nccl.ChoosesCode(name, v)
	if !inventoryFirst && !withheld && !s.task.assumed && !slices.Contains(s.plan.Given, name) {
		return v, false, nil
	}
	switch live, defined, err := s.inventory(name); {
	case defined || err != nil:
		return live, true, err
	case withheld:
		return nil, false, fmt.Errorf("%s is not taken from a report, since it held a secret or names something to run: give it with -e, or in the inventory", name)
	}
	return v, false, nil
}

func (s settings) variable(name string) (any, bool, error) {
	stored := s.group.Variables[name]
	v, _, err := s.find(name, stored, s.newcomer || stored == nil && name == validation.Fabric)
	return v, v != nil, err
}

func (s settings) arguments(names []string) (*value.Dict, error) {
	stored := dictOf(s.group.Arguments, slices.Concat(ofThisRun, ofTheRecheck)...)
	replacements := value.NewDict()
	for _, argument := range names {
		if slices.Contains(ofTheRecheck, argument) || !s.reaches(argument, s.group) {
			continue
		}
		inventoryFirst := slices.Contains(ofThisRun, argument) || s.newcomer && slices.Contains(ownArguments, argument)
		v, replaced, err := s.find(s.task.Module+"_"+argument, s.group.Arguments[argument], inventoryFirst)
		if err != nil {
			return nil, err
		}
		if replaced {
			replacements.Set(argument, v)
		}
	}
	if replacements.Has("size") || replacements.Has("sizes") {
		stored.Set("size", nil)
		stored.Set("sizes", nil)
	}
	for argument, v := range replacements.All() {
		stored.Set(argument, v)
	}
	return stored, nil
}

func (s *session) settingsOf(t task, host *module.Host) settings {
	own := settings{session: s, task: t, group: t.GroupOf(host.Name), inventory: host.Variables.Lookup}
	if own.newcomer = own.group == nil; own.newcomer {
		own.group = new(slices.MaxFunc(t.Groups, func(a, b record.HostSettings) int { return len(a.Hosts) - len(b.Hosts) }))
	}
	return own
}

// memberOf returns a host with the typed settings under which it repeats a task.
func memberOf[A any](s *session, t task, host *module.Host) (member validation.Member[A], err error) {
	own := s.settingsOf(t, host)
	member.Host, member.Vars = host, validation.ReadVariables(own.variable)
	if member.Given, err = own.arguments(module.ArgumentNames[A]()); err == nil {
		member.Args, err = module.Decode[A](t.Module, member.Given)
	}
	return member, err
}

// renamed follows the devices that have a new name, as a swapped card may.
func renamed(devices []string, successors map[string]string) []string {
	return lists.Map(devices, func(given string) string {
		for was, is := range successors {
			_, oldName := record.SplitPort(was)
			_, newName := record.SplitPort(is)
			switch strings.Replace(given, ":", "/", 1) {
			case oldName:
				return newName
			case path.Dir(oldName):
				return path.Dir(newName)
			}
		}
		return given
	})
}

func soaks(group record.HostSettings) bool { return valueOf(group.Arguments["pattern"]) == "soak" }
