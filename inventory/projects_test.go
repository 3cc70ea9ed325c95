package inventory_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"rdmarun/internal/ansible/value"
)

// project is an archive whose comment gives the -i flags. What ansible-inventory
// printed for it is in the files NAME.json (--list) and NAME.graph (--graph --vars).
type project struct {
	*txtar.Archive
	stem string
}

func eachProject(t *testing.T, test func(*testing.T, project)) {
	t.Helper()
	dir, _ := filepath.Abs("testdata/projects")
	paths, _ := filepath.Glob(dir + "/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no projects")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, project{archive, strings.TrimSuffix(path, ".txtar")}) })
	}
}

// unpack writes the files as an editor saves them, and returns the sources.
func (p project) unpack(t *testing.T, save func(string) string) []string {
	t.Helper()
	var files []string
	for _, file := range p.Files {
		text := string(file.Data)
		if !strings.HasPrefix(text, "#!") {
			text = save(text)
		}
		files = append(files, file.Name, text)
	}
	write(t, files...)
	return slices.DeleteFunc(strings.Fields(string(p.Comment)), func(word string) bool { return word == "-i" })
}

func (p project) recorded(t *testing.T, extension string) string {
	t.Helper()
	data, err := os.ReadFile(p.stem + extension)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// withoutTags drops what Ansible adds to its JSON about itself.
func withoutTags(v any) any {
	object, ok := v.(map[string]any)
	if text, unsafe := object["__ansible_unsafe"]; unsafe {
		return text
	}
	if ok {
		delete(object, "profile")
		for key, member := range object {
			object[key] = withoutTags(member)
		}
	}
	return v
}

func TestProjectsAgreeWithAnsibleHoweverTheyAreSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return encoded
		}
	}
	editors := map[string]func(string) string{
		"clean":       strings.Clone,
		"CRLF":        strings.NewReplacer("\n", "\r\n").Replace,
		"CR":          strings.NewReplacer("\n", "\r").Replace,
		"blank lines": strings.NewReplacer("\n", "  \n\n").Replace,
		"marked":      func(text string) string { return "\ufeff" + strings.TrimSpace(text) },
		"UTF-16LE":    utf16(unicode.LittleEndian),
		"UTF-16BE":    utf16(unicode.BigEndian),
	}
	eachProject(t, func(t *testing.T, p project) { //nolint:thelper // it is the test
		var want any
		if err := json.Unmarshal([]byte(p.recorded(t, ".json")), &want); err != nil {
			t.Fatal(err)
		}
		for name, save := range editors {
			inv, problems := read(p.unpack(t, save)...)
			if diff := cmp.Diff(withoutTags(want), asJSON(t, inv.List())); diff != "" || problems.Err() != nil {
				t.Errorf("%s: %v\n%s", name, problems.Err(), diff)
			}
			graph, err := inv.Graph("", true)
			if diff := cmp.Diff(p.recorded(t, ".graph"), graph); diff != "" || err != nil {
				t.Fatalf("%s: %v\n%s", name, err, diff)
			}
		}
	})
}

func TestAListingIsAnInventory(t *testing.T) {
	eachProject(t, func(t *testing.T, p project) { //nolint:thelper // it is the test
		first, _ := read(p.unpack(t, strings.Clone)...)
		second, problems := load(t, "saved.json", value.JSON(first.List(), "  "))
		if diff := cmp.Diff(asJSON(t, first.List()), asJSON(t, second.List())); diff != "" || len(problems) > 0 {
			t.Error(problems, diff)
		}
	})
}
