package recheck

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/recheck"
)

// settle returns a host that sees the earlier run's settings in place of the inventory's.
func (t *turn) settle(task recheck.Task, host *module.Host) (*module.Host, *value.Dict, error) {
	arguments, variables, err := t.plan.Settings(task, host.Name, host.Variables.Lookup)
	if err != nil {
		return nil, nil, err
	}
	if task.Module != recheck.Topology {
		arguments.Set("fatal", false)
	}
	successors := t.successors(host.Name)
	for _, settings := range []*value.Dict{arguments, variables} {
		for _, name := range []string{"devices", "rdma_perftest_devices"} {
			if devices, _ := settings.Get(name); devices != nil {
				settings.Set(name, renamed(devices, host.Name, successors))
			}
		}
	}
	settled := *host
	if !task.Assumed {
		settled.Variables = recorded{host.Variables, variables}
	}
	return &settled, arguments, nil
}

// successors gives the ids that a host's earlier ports have now.
func (t *turn) successors(name string) map[string]string {
	for _, host := range t.known.Hosts {
		if host.Name == name {
			return t.plan.Successors(t.known.Recheck, name, host.Ports)
		}
	}
	return nil
}

// renamed follows the devices that have a new name, as a swapped card may.
func renamed(devices any, host string, successors map[string]string) any {
	list, isList := devices.([]any)
	if !isList {
		list = value.Strings(strings.Split(value.Text(devices), ","))
	}
	now := slices.Clone(list)
	for was, is := range successors {
		oldName, newName := strings.TrimPrefix(was, host+"/"), strings.TrimPrefix(is, host+"/")
		oldDevice, _, _ := strings.Cut(oldName, "/")
		newDevice, _, _ := strings.Cut(newName, "/")
		for i, given := range list {
			switch strings.Replace(value.Text(given), ":", "/", 1) {
			case oldName:
				now[i] = newName
			case oldDevice:
				now[i] = newDevice
			}
		}
	}
	return now
}

// recorded answers for the variables that steer a test from a report's settings.
type recorded struct {
	module.Variables
	settings *value.Dict
}

func (r recorded) Lookup(name string) (any, bool, error) {
	if v, found := r.settings.Get(name); found || recheck.Steers(name) && name != "rdma_fabric" {
		return v, found, nil
	}
	return r.Variables.Lookup(name)
}
