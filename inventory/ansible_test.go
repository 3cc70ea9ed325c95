package inventory_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rdmarun/internal/ansible/value"
	"rdmarun/inventory"
)

// answers is what ansible-core 2.20 says of testdata/site: ansible-inventory
// --list, the variables groups and group_names, and the hosts of a play for each pattern.
type answers struct {
	Hostvars   map[string]any
	List       map[string]any
	Groups     any
	GroupNames map[string][]string `json:"group_names"`
	Patterns   map[string][]string
}

func loadSite(t *testing.T) (*inventory.Inventory, answers) {
	t.Helper()
	inv, problems := read("testdata/site/hosts.yaml", "testdata/site/second/more.json", "extra1,extra2:2022,")
	inv, more := inv.WithPlaybookDir("testdata/site/play")
	if len(problems)+len(more) > 0 {
		t.Fatal(problems, more)
	}
	data, err := os.ReadFile("testdata/ansible.json")
	if err != nil {
		t.Fatal(err)
	}
	var want answers
	if err := json.Unmarshal(data, &want); err != nil {
		t.Fatal(err)
	}
	return inv, want
}

func asJSON(t *testing.T, v any) (decoded any) {
	t.Helper()
	if err := json.Unmarshal([]byte(value.JSON(v, "")), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestListAgreesWithAnsible(t *testing.T) {
	inv, want := loadSite(t)
	want.List["_meta"] = map[string]any{"hostvars": want.Hostvars}
	if diff := cmp.Diff(any(want.List), asJSON(t, inv.List())); diff != "" {
		t.Error(diff)
	}
}

func TestSingleVariablesAgreeWithAnsible(t *testing.T) {
	inv, want := loadSite(t)
	for host, vars := range want.Hostvars {
		for name, expected := range vars.(map[string]any) {
			if got, ok := inv.Variable(host, name); !ok || !cmp.Equal(expected, asJSON(t, got)) {
				t.Errorf("%s on %s is %v, want %v", name, host, got, expected)
			}
		}
	}
}

func TestGroupsAgreeWithAnsible(t *testing.T) {
	inv, want := loadSite(t)
	if diff := cmp.Diff(want.Groups, asJSON(t, inv.Groups())); diff != "" {
		t.Error(diff)
	}
	for host, names := range want.GroupNames {
		if diff := cmp.Diff(names, inv.GroupNames(host)); diff != "" {
			t.Errorf("%s: %s", host, diff)
		}
	}
}

func TestPatternsAgreeWithAnsible(t *testing.T) {
	inv, want := loadSite(t)
	for pattern, hosts := range want.Patterns {
		got, _, err := inv.Match(pattern)
		if diff := cmp.Diff(hosts, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Errorf("%s: %v %s", pattern, err, diff)
		}
	}
}
