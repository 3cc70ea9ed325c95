package tasks_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks"
)

var ansible = flag.String("ansible", "", "record the scenarios' results anew with this ansible-playbook")

// scenario is testdata/NAME.yaml: tasks that must end as they did under real
// Ansible, whose results are in NAME.jsonl. Beside its module, a task may have
// check_mode, and ignore for the values that differ from run to run.
type scenario struct {
	name      string
	host      *module.Host
	variables map[string]string
	// prepareAnsible returns the arguments and variables for a like host of Ansible's own.
	prepareAnsible func() (arguments []string, variables map[string]string)
}

// volatile values are compared nowhere, at any depth.
const volatile = "invocation diff warnings deprecations exception ansible_loop_var discovered_interpreter_python stdout_lines stderr_lines " +
	"start end stop delta elapsed date atime mtime ctime inode dev blocks skip_reason"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readSteps(t *testing.T, name string) []*value.Dict {
	t.Helper()
	node, problems := yamlfile.Read("testdata/" + name + ".yaml")
	must(t, problems.Err())
	var steps []*value.Dict
	for _, item := range node.Items {
		steps = append(steps, item.Value().(*value.Dict))
	}
	return steps
}

func (s scenario) run(t *testing.T) {
	t.Helper()
	steps := readSteps(t, s.name)
	recording := "testdata/" + s.name + ".jsonl"
	if *ansible != "" {
		must(t, os.WriteFile(recording, []byte(s.record(t, steps)), 0o644))
	}
	text, err := os.ReadFile(recording)
	must(t, err)
	lines := slices.Collect(strings.Lines(string(text)))
	if len(lines) != len(steps) {
		t.Fatalf("%s has %d results for %d tasks: record it again", recording, len(lines), len(steps))
	}
	s.host.Variables = moduletest.Variables(dictOf(s.variables))
	for i, step := range steps {
		var want map[string]any
		must(t, json.Unmarshal([]byte(lines[i]), &want))
		got, err := s.take(t, step)
		maps.DeleteFunc(got, func(key string, _ any) bool {
			_, known := want[key]
			return !known && key != "failed" && key != "skipped"
		})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("task %d, %s (error: %v), -Ansible +rdmarun:\n%s", i+1, value.JSON(step, ""), err, diff)
		}
	}
}

func dictOf(texts map[string]string) *value.Dict {
	dict := value.NewDict()
	for name, text := range texts {
		dict.Set(name, text)
	}
	return dict
}

func (s scenario) take(t *testing.T, step *value.Dict) (map[string]any, error) {
	t.Helper()
	name := step.Names()[0]
	mod := tasks.Modules().Find(name[strings.LastIndex(name, ".")+1:])
	if mod == nil {
		t.Fatalf("there is no module %s", name)
	}
	given, _ := step.Get(name)
	args, isDict := given.(*value.Dict)
	if !isDict {
		args = value.NewDict("cmd", given)
	}
	s.host.CheckMode = step.Has("check_mode")
	result, err := moduletest.RunWith(t, mod, s.host, args)
	values := result.Values.Clone()
	values.Update(value.NewDict("changed", result.Changed, "skipped", result.Skipped, "failed", err != nil))
	return essence(t, step, []byte(value.JSON(values, "")), s.variables), err
}

// essence returns what is compared of a result, with variables' names for their values.
func essence(t *testing.T, step *value.Dict, result []byte, variables map[string]string) map[string]any {
	t.Helper()
	text := string(result)
	for name, v := range variables {
		text = strings.ReplaceAll(text, v, name)
	}
	var values map[string]any
	must(t, json.Unmarshal([]byte(text), &values))
	ignored, _ := step.Get("ignore")
	prune(values, strings.Fields(volatile+" "+value.Text(ignored)))
	maps.DeleteFunc(values, func(key string, v any) bool {
		if key == "failed" || key == "skipped" {
			return v != true
		}
		// The two word their failures differently.
		return values["failed"] == true && key != "rc" && key != "status"
	})
	if values["skipped"] == true {
		delete(values, "msg")
	}
	return values
}

func prune(v any, keys []string) {
	switch v := v.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(key string, _ any) bool { return slices.Contains(keys, key) })
		for _, item := range v {
			prune(item, keys)
		}
	case []any:
		for _, item := range v {
			prune(item, keys)
		}
		// Ansible lists files in the file system's order.
		slices.SortStableFunc(v, func(a, b any) int {
			first, _ := a.(map[string]any)
			second, _ := b.(map[string]any)
			return strings.Compare(fmt.Sprint(first["path"]), fmt.Sprint(second["path"]))
		})
	}
}

func (s scenario) record(t *testing.T, steps []*value.Dict) string {
	t.Helper()
	arguments, variables := s.prepareAnsible()
	work := t.TempDir()
	var all []any
	var names []string
	for i, step := range steps {
		task := step.Clone()
		task.Delete("ignore")
		names = append(names, fmt.Sprint("r", i))
		task.Set("register", names[i])
		all = append(all, task)
	}
	all = append(all, value.NewDict("copy", value.NewDict("dest", work+"/results", "content", "{{ ["+strings.Join(names, ",")+"] | to_json }}"), "delegate_to", "localhost"))
	play := value.NewDict("hosts", "all", "gather_facts", false, "ignore_errors", true, "vars", dictOf(variables), "tasks", all)
	must(t, os.WriteFile(work+"/play.yaml", []byte(value.JSON([]any{play}, " ")), 0o644))
	arguments = append(arguments, "-e", "ansible_pipelining=true ansible_python_interpreter=/usr/bin/python3", work+"/play.yaml")
	if output, err := exec.CommandContext(t.Context(), *ansible, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	text, err := os.ReadFile(work + "/results")
	must(t, err)
	var results []json.RawMessage
	must(t, json.Unmarshal(text, &results))
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for i, result := range results {
		must(t, encoder.Encode(essence(t, steps[i], result, variables)))
	}
	return out.String()
}
