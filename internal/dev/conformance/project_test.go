// Package conformance_test holds the rdmarun binary to what real Ansible did
// with the same projects. docs/testing.md describes the files in testdata.
package conformance_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// project is testdata/NAME.txtar: an operator's files, under a heading of settings.
type project struct {
	name  string
	files []txtar.File
	hosts int
	// needsLab is set for a project that changes more than the folder in the variable root.
	needsLab  bool
	arguments []string
	runs      []string
	// omissions are compared nowhere; extras only where Ansible has them too.
	omissions, extras []omission
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachProject(t *testing.T, test func(*testing.T, *project)) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no projects: ", err)
	}
	for _, path := range paths {
		p := readProject(t, path)
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

func readProject(t *testing.T, path string) *project {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	must(t, err)
	common, err := os.ReadFile("testdata/omitted.txt")
	must(t, err)
	p := &project{name: strings.TrimSuffix(filepath.Base(path), ".txtar"), files: archive.Files, hosts: 1, runs: []string{"check", "first", "second"}}
	for line := range strings.Lines(string(common) + string(archive.Comment)) {
		setting, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch setting {
		case "", "#":
		case "hosts:":
			p.hosts, err = strconv.Atoi(text)
		case "needs:":
			p.needsLab = true
		case "arguments:":
			p.arguments = strings.Fields(text)
		case "runs:":
			p.runs = strings.Fields(text)
		case "omit:":
			var o omission
			o, err = parseOmission(text)
			p.omissions = append(p.omissions, o)
		case "extra:":
			var o omission
			o, err = parseOmission(text)
			p.extras = append(p.extras, o)
		default:
			err = fmt.Errorf("%s: unknown setting %q", path, setting)
		}
		must(t, err)
	}
	return p
}

func (p *project) recording() string { return "testdata/" + p.name + ".want" }

// setup returns the sh that prepares each host.
func (p *project) setup() string {
	for _, file := range p.files {
		if file.Name == "setup.sh" {
			return string(file.Data)
		}
	}
	return ""
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	mode := os.FileMode(0o644)
	if bytes.HasPrefix(data, []byte("#!")) {
		mode = 0o755
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, data, mode))
	must(t, os.Chmod(path, mode))
}

var registration = regexp.MustCompile(`\bregister: (\w+)`)

// epilogue is a playbook that saves each host's registered results.
const epilogue = `- hosts: node*
  gather_facts: false
  become: false
  tasks:
    - copy:
        dest: "{{ playbook_dir }}/results/{{ inventory_hostname }}"
        content: "{{ {%s} | to_json }}"
      delegate_to: localhost
      check_mode: false
      changed_when: false
      tags: always
`

// unpack writes the project, with the way to its hosts, and returns its folder.
func (p *project) unpack(t *testing.T, hosts []host) string {
	t.Helper()
	folder := t.TempDir()
	var entries []string
	for _, file := range p.files {
		write(t, filepath.Join(folder, file.Name), file.Data)
		for _, match := range registration.FindAllSubmatch(file.Data, -1) {
			entries = append(entries, fmt.Sprintf("'%s': %[1]s | default('never registered')", match[1]))
		}
	}
	slices.Sort(entries)
	write(t, folder+"/epilogue.yml", fmt.Appendf(nil, epilogue, strings.Join(slices.Compact(entries), ", ")))
	for _, h := range hosts {
		write(t, folder+"/host_vars/"+h.name+"/reach.yml", fmt.Appendf(nil,
			"{ansible_host: 127.0.0.1, ansible_port: %d, ansible_ssh_private_key_file: %q, ansible_ssh_common_args: %q,\n"+
				" ansible_pipelining: true, ansible_python_interpreter: /usr/bin/python3, root: %q}\n",
			h.port, h.keyFile, "-o UserKnownHostsFile="+h.knownHosts, h.root))
	}
	return folder
}
