//go:build lab

package ansiblecfg_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/ansible/ansiblecfg"
	"rdmarun/internal/dev/lab"
)

var update = flag.Bool("update", false, "rewrite testdata/dump.json")

func ansibleConfig(t *testing.T, answer any, args ...string) {
	t.Helper()
	command := exec.Command(filepath.Join(lab.Ansible(t), "ansible-config"), append(args, "--format", "json")...)
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
	output, err := command.Output()
	must(t, err)
	must(t, json.Unmarshal(output, answer))
}

func TestRecordedValuesAreWhatAnsibleSays(t *testing.T) {
	path, _ := filepath.Abs("testdata/dump.json")
	dir := sampleProject(t, testdata(t, fileName))
	type option struct {
		Name, Origin string
		Value        any
	}
	var base []option
	var connection []map[string][]option
	ansibleConfig(t, &base, "dump", "--only-changed")
	ansibleConfig(t, &connection, "dump", "--only-changed", "-t", "connection", "ssh")
	values := map[string]any{}
	for _, o := range base {
		if o.Name != "" && (!strings.HasPrefix(o.Origin, "env: ") || strings.HasPrefix(o.Origin, "env: ANSIBLE_")) {
			values[o.Name] = o.Value
		}
	}
	for _, o := range connection[0]["ssh"] {
		if o.Name == "ssh_args" {
			values[o.Name] = o.Value
		}
	}
	data, _ := json.MarshalIndent(values, "", "  ")
	dump := strings.ReplaceAll(string(data), dir, "DIR") + "\n"
	if *update {
		must(t, os.WriteFile(path, []byte(dump), 0o644))
	}
	recorded, err := os.ReadFile(path)
	if diff := cmp.Diff(string(recorded), dump); diff != "" {
		t.Error(err, diff)
	}
}

func TestEveryKeyOfAnsibleHasBeenJudged(t *testing.T) {
	project(t, "")
	var options map[string]struct {
		Ini []struct{ Section, Key string }
	}
	ansibleConfig(t, &options, "list")
	if len(options) < 100 {
		t.Fatalf("Ansible lists only %d options", len(options))
	}
	for _, option := range options {
		for _, key := range option.Ini {
			must(t, os.WriteFile(fileName, []byte("["+key.Section+"]\n"+key.Key+" =\n"), 0o644))
			if _, problems := ansiblecfg.Load(); len(problems) > 0 {
				t.Error(problems)
			}
		}
	}
}
