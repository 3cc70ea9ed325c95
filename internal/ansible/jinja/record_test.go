//go:build lab

package jinja_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/dev/lab"
)

var update = flag.Bool("update", false, "record the cases again with the ansible-playbook on PATH")

// TestRecord holds the outcomes in testdata/cases to what Ansible says today.
// With -update it rewrites them instead.
func TestRecord(t *testing.T) {
	lab.Ansible(t)
	for _, path := range caseFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			recordings := readRecordings(t, path)
			results := runAnsible(t, recordings)
			var text strings.Builder
			for i, c := range recordings {
				got := ansibleOutcome(t, c.input, results[i])
				if got != c.outcome && !*update {
					t.Errorf("%s\nAnsible gives %s (%s)\n     recorded %s", c.input, got, results[i].Msg, c.outcome)
				}
				fmt.Fprintf(&text, "%s\n=> %s\n", c.input, got)
			}
			if *update {
				write(t, path, text.String())
			}
		})
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

type ansibleResult struct {
	Failed, Skipped bool
	Msg             json.RawMessage
	Dest            string
}

func runAnsible(t *testing.T, recordings []recording) []ansibleResult {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	var tasks []any
	var names []string
	for i, c := range recordings {
		names = append(names, fmt.Sprint("case", i))
		task := value.NewDict("register", names[i], "ignore_errors", true)
		if text, ok := strings.CutPrefix(c.input, "when: "); ok {
			task.Update(value.NewDict("debug", value.NewDict("msg", []any{true}), "when", text))
		} else if text, ok := strings.CutPrefix(c.input, "file: "); ok {
			write(t, filepath.Join(dir, "templates", names[i]), text)
			task.Set("template", value.NewDict("src", names[i], "dest", filepath.Join(dir, names[i])))
		} else {
			task.Set("debug", value.NewDict("msg", []any{c.input}))
		}
		tasks = append(tasks, task)
	}
	saved := filepath.Join(dir, "results.json")
	tasks = append(tasks, value.NewDict("copy", value.NewDict("dest", saved, "content", "{{ ["+strings.Join(names, ",")+"] | to_json }}")))
	play := value.NewDict("hosts", "localhost", "gather_facts", false, "vars_files", []any{"vars.yaml"}, "tasks", tasks)
	write(t, filepath.Join(dir, "play.yaml"), value.JSON([]any{play}, " "))

	command := exec.CommandContext(t.Context(), "ansible-playbook", "-c", "local", "play.yaml")
	command.Dir = dir
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=1", "ANSIBLE_HOME="+dir,
		"ANSIBLE_REMOTE_TMP="+dir, probeVariable+"="+probeValue)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output[max(len(output)-3000, 0):])
	}
	text, err := os.ReadFile(saved)
	if err != nil {
		t.Fatal(err)
	}
	var results []ansibleResult
	if err := json.Unmarshal(text, &results); err != nil {
		t.Fatal(err)
	}
	return results
}

func ansibleOutcome(t *testing.T, input string, result ansibleResult) string {
	t.Helper()
	switch {
	case result.Failed:
		return "error"
	case result.Skipped:
		return "false"
	case string(result.Msg) == "[]":
		return "omit"
	case strings.HasPrefix(input, "file: "):
		text, err := os.ReadFile(result.Dest)
		if err != nil {
			t.Fatal(err)
		}
		return value.JSON(string(text), "")
	}
	// from_json keeps the order of keys and tells 1 from 1.0, which encoding/json does not.
	env := jinja.Environment{Scope: variables{value.NewDict("text", string(result.Msg))}}
	decoded, err := env.Evaluate(value.Template{Text: "(text | from_json)[0]"})
	if err != nil {
		t.Fatal(err)
	}
	return value.JSON(decoded, "")
}
