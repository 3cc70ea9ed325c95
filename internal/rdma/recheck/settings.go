package recheck

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

// The modules that a recheck repeats.
const (
	Topology = "rdma_topology"
	Check    = "rdma_check"
	Perftest = "rdma_perftest"
)

// Variables lists those that the modules judge by, besides their own arguments.
func Variables() []string {
	return []string{"rdma_check_expect", "rdma_check_ignore", "rdma_perftest_devices", "rdma_fabric"}
}

// object reads a JSON object as plain data. Anything else is empty.
func object(text json.RawMessage) *value.Dict {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var parsed map[string]any
	_ = decoder.Decode(&parsed) // Vet has refused a report with anything else.
	dict, _ := plain(parsed).(*value.Dict)
	return dict
}

func plain(parsed any) any {
	switch parsed := parsed.(type) {
	case json.Number:
		if whole, err := parsed.Int64(); err == nil {
			return whole
		}
		number, _ := parsed.Float64()
		return number
	case []any:
		for i := range parsed {
			parsed[i] = plain(parsed[i])
		}
	case map[string]any:
		dict := value.NewDict()
		for _, key := range slices.Sorted(maps.Keys(parsed)) {
			dict.Set(key, plain(parsed[key]))
		}
		return dict
	}
	return parsed
}

// Task is one task of the earlier run, over all its batches.
type Task struct {
	record.TaskSettings
	// Assumed marks a task of which the report has no settings, so that it takes the inventory's.
	Assumed bool
}

// Tasks returns the tasks to repeat, in their order.
func (p *Plan) Tasks() (tasks []Task) {
	for _, settings := range p.Earlier.Settings {
		if len(settings.Groups) == 0 || !slices.Contains([]string{Topology, Check, Perftest}, settings.Module) {
			continue
		}
		i := slices.IndexFunc(tasks, func(t Task) bool {
			return t.Module == settings.Module && shared(t.Groups[0]) == shared(settings.Groups[0])
		})
		if i < 0 {
			tasks = append(tasks, Task{TaskSettings: settings})
			continue
		}
		// The latest settings of a host come first.
		batches := &tasks[i]
		batches.Groups, batches.Absent = slices.Concat(settings.Groups, batches.Groups), slices.Concat(batches.Absent, settings.Absent)
		references := map[string]float64{}
		maps.Copy(references, batches.ReferenceGbps)
		maps.Copy(references, settings.ReferenceGbps)
		batches.ReferenceGbps = references
	}
	assume := func(module, arguments string) {
		group := record.HostSettings{Arguments: json.RawMessage(arguments), Variables: json.RawMessage("{}")}
		tasks = append(tasks, Task{Assumed: true, TaskSettings: record.TaskSettings{Module: module, Groups: []record.HostSettings{group}}})
	}
	if len(tasks) == 0 {
		assume(Topology, "{}")
		assume(Check, "{}")
	}
	if !slices.ContainsFunc(tasks, func(t Task) bool { return t.Module == Perftest }) {
		assume(Perftest, "{}")
	}
	return tasks
}

// ownArguments may differ between the hosts of a task.
var ownArguments = []string{"devices", "gpus", "expect", "ignore"}

// shared is equal for the batches of one task.
func shared(group record.HostSettings) string {
	return value.JSON(without(object(group.Arguments), slices.Concat(ownArguments, []string{"fatal", "partners"})...), "")
}

func without(dict *value.Dict, names ...string) *value.Dict {
	kept := value.NewDict()
	for name, v := range dict.All() {
		if !slices.Contains(names, value.Text(name)) {
			kept.Set(name, v)
		}
	}
	return kept
}

func text(dict *value.Dict, name string) string {
	if v, _ := dict.Get(name); v != nil {
		return value.Text(v)
	}
	return ""
}

// Recounts reports whether the task only reads the switches' counters again.
func (t Task) Recounts() bool {
	given, _ := object(t.Groups[0].Arguments).Get("errors_only")
	recounts, _ := value.Bool(given)
	return t.Module == Topology && recounts
}

// Lookup finds a variable of one host.
type Lookup func(name string) (v any, defined bool, err error)

// ofBandwidth are the arguments whose variables validate keeps from its latency test.
var ofBandwidth = []string{"tool", "pattern", "size", "sizes", "iterations", "variants", "connection", "memory", "bidirectional", "timeout"}

// Settings returns the arguments and variables with which a host repeats a task.
// The user's own variables win, and the inventory's serve a host that took no part before.
func (p *Plan) Settings(t Task, host string, lookup Lookup) (arguments, variables *value.Dict, err error) {
	group, fresh := t.GroupOf(host), []string(nil)
	if group == nil {
		group = new(slices.MaxFunc(t.Groups, func(a, b record.HostSettings) int { return len(a.Hosts) - len(b.Hosts) }))
		fresh = Variables()
		for _, name := range ownArguments {
			fresh = append(fresh, t.Module+"_"+name)
		}
	}
	arguments, variables = object(group.Arguments), object(group.Variables)
	for prefix, settings := range map[string]*value.Dict{t.Module + "_": arguments, "": variables} {
		for key, v := range settings.All() {
			if name := prefix + value.Text(key); v == record.Withheld {
				if _, defined, _ := lookup(name); !defined {
					return nil, nil, fmt.Errorf("the report withholds %s, which held a secret: give it with -e", name)
				}
				fresh = append(fresh, name)
			}
		}
	}
	latency := tool.Settings{Tool: text(arguments, "tool")}.Latency()
	for _, name := range slices.Concat(fresh, p.Given) {
		if !Steers(name) {
			continue
		}
		v, defined, err := lookup(name)
		if err != nil {
			return nil, nil, err
		}
		switch argument, own := strings.CutPrefix(name, t.Module+"_"); {
		case !defined || own && latency && slices.Contains(ofBandwidth, argument):
		case own && (argument == "size" || argument == "sizes"):
			arguments = without(arguments, "size", "sizes")
			fallthrough
		default:
			variables.Set(name, v)
			if own {
				arguments = without(arguments, argument)
			}
		}
	}
	return without(arguments, "fatal", "partners", "lock", "lock_wait", "allow_busy"), variables, nil
}

// Steers reports whether a variable is one of the settings that a report holds.
func Steers(name string) bool {
	// How a run waits for others says nothing of how it measures, and leave to disturb jobs is for one run.
	if strings.HasPrefix(name, Perftest+"_lock") || name == Perftest+"_allow_busy" {
		return false
	}
	return name == "rdma_fabric" || slices.ContainsFunc([]string{Topology, Check, Perftest}, func(module string) bool { return strings.HasPrefix(name, module+"_") })
}

// Pair fits a test's pattern to the hosts that take part. The patterns that do
// not retest become auto, since they could not tell a bad partner from a bad port.
func Pair(arguments *value.Dict, pattern string, hosts []string) *value.Dict {
	arguments = without(arguments, "pattern")
	if !slices.Contains([]string{"soak", "incast", "loopback", "cross-rail"}, pattern) {
		pattern = "auto"
	}
	if !slices.Contains(hosts, text(arguments, "hub")) {
		arguments.Set("hub", "")
	}
	arguments.Set("pattern", pattern)
	arguments.Set("pairs", []any{})
	arguments.Set("partners", []any{})
	return arguments
}
