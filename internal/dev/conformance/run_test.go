package conformance_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/ansible/ansiblecfg"
	"rdmarun/internal/record"
)

// binary is set once, before any test runs.
var binary string

func TestMain(m *testing.M) {
	status, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func buildAndRun(m *testing.M) (int, error) {
	folder, err := os.MkdirTemp("", "rdmarun-conformance-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "rdmarun")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary, "rdmarun/cmd/rdmarun")
	if output, err := build.CombinedOutput(); err != nil {
		return 1, fmt.Errorf("build rdmarun: %w\n%s", err, output)
	}
	return m.Run(), nil
}

// host is what a project runs on.
type host struct {
	name                string
	port                int
	keyFile, knownHosts string
	// root is the folder that every project may change.
	root string
	// files returns the state of everything that the project could change.
	files func() tree
}

// tool is Ansible or rdmarun.
type tool struct {
	program string
	// changes returns each host's count of changes, after a run in folder.
	changes func(t *testing.T, folder, output string) map[string]string
}

func rdmarun() tool {
	return tool{binary, func(t *testing.T, folder, output string) map[string]string {
		t.Helper()
		text, err := os.ReadFile(folder + "/reports/latest/report.json")
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		var report record.Record
		must(t, json.Unmarshal(text, &report))
		counts := map[string]string{}
		for _, h := range report.Hosts {
			counts[h.Name] = fmt.Sprint(h.Changed)
		}
		return counts
	}}
}

// observe takes the project through its runs, each of which must succeed.
func (p *project) observe(t *testing.T, tool tool, hosts []host) observations {
	t.Helper()
	folder := p.unpack(t, hosts)
	home, err := os.MkdirTemp("", "home-") //nolint:usetesting // Ansible keeps ssh's sockets here, and their paths must be short
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	states, places := map[string]tree{}, []string{folder, "PROJECT"}
	for _, h := range hosts {
		states[h.name] = h.files()
		places = append(places, h.root, "ROOT")
	}
	var seen observations
	note := func(run, host, subject string, v any) {
		text, err := json.Marshal(v)
		must(t, err)
		seen = append(seen, generalize(strings.NewReplacer(places...).Replace(fmt.Sprintf("%s %s %s %s", run, host, subject, text))))
	}
	for _, run := range p.runs {
		must(t, os.RemoveAll(folder+"/results"))
		must(t, os.Mkdir(folder+"/results", 0o755))
		command := exec.CommandContext(t.Context(), tool.program, slices.Concat(p.arguments, []string{"site.yml", "epilogue.yml"})...)
		if run == "check" {
			command.Args = append(command.Args, "--check")
		}
		command.Dir = folder
		command.Env = append(ansiblecfg.Without(os.Environ()), "HOME="+home, "SSH_AUTH_SOCK=", "LC_ALL=C.UTF-8", "PWD="+folder)
		command.Env = slices.DeleteFunc(command.Env, func(setting string) bool { return strings.HasPrefix(setting, "ANSIBLE_CONFIG=") })
		output, err := command.CombinedOutput()
		t.Logf("the %s run:\n%s", run, output)
		if err != nil {
			t.Fatalf("the %s run: %v", run, err)
		}
		changes := tool.changes(t, folder, string(output))
		for _, h := range hosts {
			note(run, h.name, "changes", json.Number(changes[h.name]))
			for name, result := range readResults(t, folder+"/results/"+h.name) {
				note(run, h.name, name, result)
			}
			state := h.files()
			for path, change := range state.since(states[h.name]) {
				note(run, h.name, "file:"+strings.ReplaceAll(path, " ", "%20"), change)
			}
			states[h.name] = state
		}
	}
	return seen
}

func readResults(t *testing.T, path string) (results map[string]json.RawMessage) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(text, &results))
	return results
}

var backupStamp = regexp.MustCompile(`\.\d+\.\d{4}-\d\d-\d\d@\d\d:\d\d:\d\d~`)

// generalize hides the process id and the time in the name of a backup.
func generalize(text string) string { return backupStamp.ReplaceAllString(text, ".BACKUP~") }
