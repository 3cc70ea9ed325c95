package files

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/general/core"
)

var ansible = flag.String("ansible", "", "record testdata/scenario.txt anew with this ansible-playbook")

func TestScenarioEndsAsWithAnsible(t *testing.T) {
	s := newSite(t)
	node, problems := yamlfile.Read("testdata/scenario.yaml")
	must(t, problems.Err())
	tasks, _ := node.Value().([]any)
	if *ansible != "" {
		must(t, os.WriteFile("testdata/scenario.txt", []byte(recordAnsible(t, tasks)), 0o644))
	}
	table := append(Modules(), core.Modules()...)
	var results []map[string]any
	for _, task := range tasks {
		for name, given := range task.(*value.Dict).All() {
			args, isDict := given.(*value.Dict)
			if !isDict {
				args = value.NewDict("cmd", given)
			}
			result, err := moduletest.RunWith(t, table.Find(value.Text(name)), s.host, args)
			values := map[string]any{"changed": result.Changed, "skipped": result.Skipped, "failed": err != nil}
			must(t, json.Unmarshal([]byte(value.JSON(result.Values.Clone(), "")), &values))
			results = append(results, values)
		}
	}
	want, err := os.ReadFile("testdata/scenario.txt")
	must(t, err)
	deliberate := strings.NewReplacer(
		// A file that is replaced keeps its mode, with remote_src too.
		`dest="D/empty" mode="0750"`, `dest="D/empty" mode="0704"`, "empty -rwxr-x---", "empty -rwx---r--",
		// A copied folder has no size or checksum, and a link that dangles is still described.
		` mode="0755" size="4096" checksum="<nil>"`, "", "47 file changed\n", `47 file changed state="link" mode="0777"`+"\n",
		// What is fetched as root may be secret.
		"got/f -rw-r--r--", "got/f -rw-------",
	)
	if diff := cmp.Diff(strings.Split(deliberate.Replace(string(want)), "\n"), strings.Split(transcript(t, tasks, results, s.dir), "\n")); diff != "" {
		t.Errorf("-Ansible +rdmarun:\n%s", diff)
	}
}

func recordAnsible(t *testing.T, tasks []any) string {
	t.Helper()
	dir, work := t.TempDir(), t.TempDir()
	var steps []any
	var names []string
	for i, task := range tasks {
		step := task.(*value.Dict).Clone()
		names = append(names, fmt.Sprint("r", i))
		step.Set("register", names[i])
		steps = append(steps, step)
	}
	steps = append(steps, value.NewDict("copy", value.NewDict("dest", work+"/results", "content", "{{ ["+strings.Join(names, ",")+"] | to_json }}")))
	play := value.NewDict("hosts", "localhost", "gather_facts", false, "ignore_errors", true, "vars", value.NewDict("D", dir, "ansible_pipelining", true), "tasks", steps)
	must(t, os.WriteFile(work+"/play.yaml", []byte(value.JSON([]any{play}, " ")), 0o644))
	if output, err := exec.CommandContext(t.Context(), *ansible, work+"/play.yaml").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	text, err := os.ReadFile(work + "/results")
	must(t, err)
	var results []map[string]any
	must(t, json.Unmarshal(text, &results))
	return transcript(t, tasks, results, dir)
}

// transcript has a line for each task, and then for each file.
func transcript(t *testing.T, tasks []any, results []map[string]any, dir string) string {
	t.Helper()
	compared := map[string]string{
		"copy": "dest mode size checksum", "template": "dest mode checksum", "file": "state mode", "slurp": "content", "fetch": "dest checksum",
		"lineinfile": "msg found", "blockinfile": "msg", "command": "rc stdout", "shell": "rc stdout",
	}
	var out strings.Builder
	for i, result := range results {
		name, outcome := tasks[i].(*value.Dict).Names()[0], "ok"
		for _, flag := range []string{"changed", "skipped", "failed"} {
			if result[flag] == true {
				outcome = flag
			}
		}
		fmt.Fprintf(&out, "%d %s %s", i+1, name, outcome)
		for key := range strings.FieldsSeq(compared[name]) {
			if v, ok := result[key]; ok && (key == "rc" || outcome == "changed" || outcome == "ok" && name != "copy") {
				fmt.Fprintf(&out, " %s=%q", key, fmt.Sprint(v))
			}
		}
		out.WriteString("\n")
	}
	for _, line := range snapshot(t, dir) {
		if !strings.HasPrefix(line, "src") {
			out.WriteString(line + "\n")
		}
	}
	return strings.ReplaceAll(out.String(), dir, "D")
}

// snapshot has the name, mode and content of everything below dir.
func snapshot(t *testing.T, dir string) []string {
	t.Helper()
	var lines []string
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			text, err := os.ReadFile(path)
			must(t, err)
			content = string(text)
		}
		lines = append(lines, fmt.Sprintf("%s %v %q", path[len(dir)+1:], info.Mode(), content))
		return nil
	}))
	return lines
}
