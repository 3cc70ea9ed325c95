package playbooks_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"rdmarun/internal/record"
)

var ansible = flag.String("ansible", "", "record testdata/ansible again with this ansible-playbook")

const twoHosts = "all: {vars: {ansible_connection: local}, hosts: {a: , b: }}"

// TestAgreesWithAnsible runs small projects, and compares each host's messages
// that start with @, and its count of changes, with what Ansible gave.
func TestAgreesWithAnsible(t *testing.T) {
	paths, err := filepath.Glob("testdata/ansible/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no projects: ", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := scenario{files: map[string]string{}}
			for _, file := range archive.Files {
				s.files[file.Name] = string(file.Data)
			}
			s.files["hosts.yaml"] = cmp.Or(s.files["hosts.yaml"], twoHosts)
			flags := strings.Fields(string(archive.Comment))
			if len(flags) == 2 && flags[0] == "-t" {
				s.options.Tags = flags[1:]
			} else if len(flags) == 2 {
				s.options.StartAtTask = flags[1]
			}
			recorded, _ := filepath.Abs(strings.TrimSuffix(path, "txtar") + "want")
			if *ansible != "" {
				_, _ = s.load(t) // only to write the files
				write(t, recorded, saidByAnsible(t, flags))
			}
			want, err := os.ReadFile(recorded)
			if err != nil {
				t.Fatal(err)
			}
			r := s.run(t)
			if diff := gocmp.Diff(unindent(string(want)), unindent(r.said())); diff != "" {
				t.Errorf("-Ansible +rdmarun:\n%s\n%+v", diff, r.Hosts)
			}
		})
	}
}

var marked = regexp.MustCompile(`(?m)(?:^|\) )(@.*)`)

func (r ran) said() string {
	lines := map[string]string{}
	for _, task := range r.Tasks {
		for _, result := range task.Results {
			for _, match := range marked.FindAllStringSubmatch(result.Message, -1) {
				if result.Status == record.TaskOK {
					lines[result.Host] += result.Host + " " + match[1] + "\n"
				}
			}
		}
	}
	for _, host := range r.Hosts {
		lines[host.Name] += fmt.Sprintf("%s changed=%d\n", host.Name, host.Changed)
	}
	return byHost(lines)
}

func byHost(lines map[string]string) (text string) {
	for _, host := range slices.Sorted(maps.Keys(lines)) {
		text += lines[host]
	}
	return text
}

var (
	ansibleMessage = regexp.MustCompile(`(?m)^ok: \[([^] ]+).*\{\n(?: .*\n)*? +"msg": ("@.*")`)
	ansibleRecap   = regexp.MustCompile(`(?m)^(\S+) +: ok=\d+ +(changed=\d+)`)
)

func saidByAnsible(t *testing.T, flags []string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), *ansible, append(flags, "-i", "hosts.yaml", "site.yaml")...).CombinedOutput()
	t.Logf("%v\n%s", err, output)
	lines := map[string]string{}
	for _, match := range ansibleMessage.FindAllStringSubmatch(string(output), -1) {
		message, _ := strconv.Unquote(match[2])
		lines[match[1]] += match[1] + " " + strings.TrimSpace(message) + "\n"
	}
	for _, match := range ansibleRecap.FindAllStringSubmatch(string(output), -1) {
		lines[match[1]] += match[1] + " " + match[2] + "\n"
	}
	return byHost(lines)
}
