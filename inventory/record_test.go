//go:build lab

package inventory_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/dev/lab"
)

var update = flag.Bool("update", false, "rewrite the recorded outputs of the projects")

func ansible(t *testing.T, program string, args ...string) string {
	t.Helper()
	lab.Ansible(t)
	var complaints strings.Builder
	command := exec.Command(program, args...)
	command.Env, command.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C.UTF-8"}, &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatal(err, string(output), complaints.String())
	}
	return string(output)
}

func TestRecordedProjectsAreWhatAnsibleSays(t *testing.T) {
	eachProject(t, func(t *testing.T, p project) { //nolint:thelper // it is the test
		p.unpack(t, strings.Clone)
		for extension, form := range map[string]string{".json": "--list", ".graph": "--graph --vars"} {
			output := ansible(t, "ansible-inventory", strings.Fields(string(p.Comment)+form)...)
			if *update {
				lab.Require(t, os.WriteFile(p.stem+extension, []byte(output), 0o644))
			}
			if diff := cmp.Diff(p.recorded(t, extension), output); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestRecordedSiteIsWhatAnsibleSays(t *testing.T) {
	_, want := loadSite(t)
	flags := []string{"-i", "testdata/site/hosts.yaml", "-i", "testdata/site/second/more.json", "-i", "extra1,extra2:2022,", "--playbook-dir", "testdata/site/play"}
	var list map[string]any
	lab.Require(t, json.Unmarshal([]byte(ansible(t, "ansible-inventory", append(flags, "--list")...)), &list))
	want.List["_meta"] = map[string]any{"hostvars": want.Hostvars}
	if diff := cmp.Diff(any(want.List), withoutTags(list)); diff != "" {
		t.Error(diff)
	}

	patterns := slices.Sorted(maps.Keys(want.Patterns))
	variables, _ := json.Marshal(map[string]any{"patterns": patterns})
	const question = `{"msg": "{% set all = [] %}{% for p in patterns %}{% set _ = all.append(query('inventory_hostnames', p)) %}{% endfor %}{{ all }}"}`
	_, output, _ := strings.Cut(ansible(t, "ansible", append(flags, "localhost", "-e", string(variables), "-m", "debug", "-a", question)...), "=>")
	var answer struct{ Msg [][]string }
	lab.Require(t, json.Unmarshal([]byte(output), &answer))
	for i, pattern := range patterns {
		// The lookup has an order of its own; the recorded one is that of a play.
		if !slices.Equal(slices.Sorted(slices.Values(answer.Msg[i])), slices.Sorted(slices.Values(want.Patterns[pattern]))) {
			t.Errorf("%s selects %v, but %v is recorded", pattern, answer.Msg[i], want.Patterns[pattern])
		}
	}
}
