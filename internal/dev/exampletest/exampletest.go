// Package exampletest fits the playbooks in docs/examples to the hosts of a test.
package exampletest

import (
	"os"
	"path/filepath"
	"testing"

	"gopkg.in/yaml.v3"
)

// Groups maps groups of the example inventory to their hosts, in YAML: "{a: {}, b: {x: 1}}".
type Groups map[string]string

// Copy copies the examples from source into a new folder, and returns it. Its
// hosts.yaml keeps each group's variables, and has only the given hosts.
func Copy(t *testing.T, source string, groups Groups) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder := t.TempDir()
	must(os.CopyFS(folder, os.DirFS(source)))
	path := filepath.Join(folder, "hosts.yaml")
	text, err := os.ReadFile(path)
	must(err)
	var inventory map[string]struct{ Children map[string]map[string]any }
	must(yaml.Unmarshal(text, &inventory))
	for name, group := range inventory["all"].Children {
		var hosts any
		must(yaml.Unmarshal([]byte(groups[name]), &hosts))
		group["hosts"] = hosts
	}
	text, err = yaml.Marshal(inventory)
	must(err)
	must(os.WriteFile(path, text, 0o600))
	return folder
}
