package inventory_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
)

// write writes files, given as alternating names and texts, to a new working folder.
func write(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for file := range slices.Chunk(files, 2) {
		if err := os.MkdirAll(filepath.Dir(file[0]), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file[0], []byte(file[1]), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func read(sources ...string) (*inventory.Inventory, source.Problems) {
	return inventory.Read(inventory.Origin{Sources: sources})
}

// load writes files and loads the first.
func load(t *testing.T, files ...string) (*inventory.Inventory, source.Problems) {
	t.Helper()
	write(t, files...)
	return read(files[0])
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"all:\n  host:\n    n1:\n":                               `hosts:2:3: the group "all" has the unknown key "host" (did you mean "hosts"?)`,
		"all:\n  gpu:\n    hosts: {n1: }\n":                      `goes under "children:"`,
		"gpu:\n  node01:\n":                                      `a host goes under "hosts:"`,
		"hosts:\n  n1:\n":                                        `hosts:1:1: "hosts" must be inside a group`,
		"all:\n  hosts:\n    - n1\n":                             `hosts:3:5: "hosts" must be a mapping, not a list`,
		"gpu: [n1, n2]\n":                                        `the group "gpu" must be a mapping`,
		"all:\n  vars: [a]\n":                                    `"vars" must be a mapping, not a list`,
		"all:\n  hosts:\n    n1:\n    ansible_host: 10.0.0.1\n":  `hosts:4:5: the host "ansible_host" must be followed by its variables`,
		"all:\n  hosts:\n    n1:\n    vars:\n      a: 1\n":       `"vars" is indented as if it were a host`,
		"all:\n  hosts:\n    n1\n    n2\n":                       "holds a space",
		"all:\n  hosts:\n    n1:99999:\n":                        "the port 99999 is not between",
		"all:\n  hosts:\n    n1:ssh:\n":                          "neither NAME:PORT nor an IPv6 address",
		"all:\n  hosts:\n    -v:\n":                              "cannot be the name of a host",
		"all:\n  hosts:\n    a/b:\n":                             "cannot be the name of a host",
		"all:\n  hosts:\n    '{{ name }}':\n":                    "cannot be a template",
		"all:\n  hosts:\n    n[9:1]:\n":                          "hosts:3:5: bad host range",
		"a:\n  vars: {ansible_group_priority: high}\n":           "must be an integer",
		"a: {children: {b: {children: {c: {children: {a: }}}}}}": "contains itself: b > c > a > b",
		"a: {children: {a: }}":                                   "contains itself: a > a",
		"a: {children: {all: }}":                                 `"all" holds every other group`,
		"- hosts: all\n  tasks: []\n":                            "this is a playbook",
		"```yaml\nall:\n```\n":                                   "hosts:1:1: this is a Markdown fence",
		"- n1\n- n2\n":                                           "not a list",
		"plugin: amazon.aws.aws_ec2\n":                           `plugin "amazon.aws.aws_ec2" is not supported`,
	} {
		if _, problems := load(t, "hosts", text); problems.Err() == nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%q gave %q, want an error with %q", text, problems.Error(), want)
		}
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	_, problems := load(t, "hosts.yaml", "a:\n  host: {}\nb:\n  hosts: [n1]\n", "group_vars/a.yml", "- x\n", "group_vars/b", "x: !secret y\n")
	if len(problems) != 4 {
		t.Errorf("got %d problems, want 4: %v", len(problems), problems)
	}
}

func TestSourcesThatAreNoFiles(t *testing.T) {
	write(t, "hosts.yaml", "")
	for name, want := range map[string]string{"host.yaml": `did you mean "hosts.yaml"?`, "node01": "-i node01,", "a,n[1:": "brackets"} {
		if _, problems := read(name); problems.Err() == nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%q gave %q, want an error with %q", name, problems.Error(), want)
		}
	}
	inv, problems := read("n[1-2,5]:2222, [::1]:22,fe80::1")
	if want := []string{"n1", "n2", "n5", "::1", "fe80::1"}; len(problems) > 0 || !slices.Equal(inv.Hosts(), want) {
		t.Errorf("got %v, %v; want %v", inv.Hosts(), problems, want)
	}
	if port, _ := inv.Variable("n5", "ansible_port"); port != int64(2222) {
		t.Errorf("the port is %v", port)
	}
}

func TestWhatIsNotUsedDrawsAWarning(t *testing.T) {
	const hosts = "compute:\n  hosts:\n    node1:\n"
	for want, files := range map[string][]string{
		`did you mean "compute"?`:            {"hosts", hosts, "group_vars/comptue.yml", "a: 1"},
		"group_vars/compute.yml comes first": {"hosts", hosts, "group_vars/compute.yml", "a: 1", "group_vars/compute.yaml", "a: 2"},
		"this port is not used":              {"hosts", hosts + "    node1:2222:\n"},
		"has no hosts":                       {"hosts", "---\n"},
	} {
		if _, problems := load(t, files...); len(problems) != 1 || problems.Err() != nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("got %q, want one warning with %q", problems.Error(), want)
		}
	}
	if _, problems := load(t, "hosts", hosts, "host_vars/node2.yml", "not: [read", "group_vars/storage.yml", "a: 1"); len(problems) > 0 {
		t.Errorf("another inventory's files drew %v", problems)
	}
}

func TestLinkLoopInVariablesIsRefused(t *testing.T) {
	write(t, "hosts", "all: {hosts: {n1: }}", "group_vars/all/a.yml", "a: 1")
	if err := os.Symlink(".", "group_vars/all/again"); err != nil {
		t.Fatal(err)
	}
	if _, problems := read("hosts"); !strings.Contains(problems.Error(), "leads back") {
		t.Errorf("got %v", problems)
	}
}

func TestPlaybookDirLeavesTheOriginalAlone(t *testing.T) {
	inv, _ := load(t, "hosts", "all: {hosts: {n1: }}", "one/group_vars/all", "a: 1", "two/group_vars/all", "b: 2")
	one, _ := inv.WithPlaybookDir("one")
	two, _ := one.WithPlaybookDir("two")
	if inv.Variables("n1").Has("a") || !one.Variables("n1").Has("a") || two.Variables("n1").Has("a") || !two.Variables("n1").Has("b") {
		t.Error("one playbook's variables reached another")
	}
}

func TestImplicitLocalhost(t *testing.T) {
	inv, _ := load(t, "hosts", "all: {hosts: {n1: }, vars: {ansible_connection: ssh, a: 1}}", "host_vars/localhost", "b: 2")
	if got := value.JSON(inv.Variables("localhost"), ""); got != `{"ansible_connection":"local","a":1,"b":2}` {
		t.Errorf("localhost has %s", got)
	}
	if _, ok := inv.Variable("stranger", "a"); ok || slices.Contains(inv.Hosts(), "localhost") {
		t.Error("a host that is not in the inventory is treated as if it were")
	}
}

func TestHostsKnowTheirFile(t *testing.T) {
	inv, _ := load(t, "prod/hosts", "all: {hosts: {n1: }}")
	want, _ := filepath.Abs("prod")
	if dir, _ := inv.Variable("n1", "inventory_dir"); dir != want {
		t.Errorf("inventory_dir is %v, want %s", dir, want)
	}
}

func TestTenThousandHostsShareTheirVariables(t *testing.T) {
	inv, problems := load(t, "hosts", "gpu:\n  vars: {ofGroup: {a: 1}}\n  hosts:\n    n[00001:10000]: {ofRange: {b: 2}}\n")
	if len(inv.Hosts()) != 10_000 || len(problems) > 0 {
		t.Fatal(len(inv.Hosts()), problems)
	}
	for _, name := range []string{"ofGroup", "ofRange"} {
		first, _ := inv.Variable("n00001", name)
		last, _ := inv.Variable("n10000", name)
		if first == nil || first != last {
			t.Errorf("%s was copied", name)
		}
	}
}
