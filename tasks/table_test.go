package tasks_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/cli/manual"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/text/source"
	"rdmarun/tasks"
)

var update = flag.Bool("update", false, "rewrite docs/modules.md")

func TestEveryModuleIsDocumentedByAnExampleThatWorks(t *testing.T) {
	modules := tasks.Modules()
	for _, mod := range modules {
		if mod.Summary == "" || modules.Find(mod.Name) != mod {
			t.Errorf("%s has no summary, or its name is taken", mod.Name)
		}
		if verb, _, _ := strings.Cut(mod.Summary, " "); strings.HasSuffix(strings.TrimSuffix(verb, ","), "s") {
			t.Errorf("the summary of %s begins with %q, which is no imperative", mod.Name, verb)
		}
		for _, argument := range mod.Arguments() {
			if argument.Doc == "" {
				t.Errorf("%s: %s has no description", mod.Name, argument.Name)
			}
		}
		example, problems := yamlfile.Parse(&source.File{Path: mod.Name, Text: mod.Example})
		if example == nil || len(problems) > 0 {
			t.Fatalf("%s has no example that parses: %v", mod.Name, problems)
		}
		shown := false
		for _, task := range example.Items {
			shown = shown || task.Get(mod.Name) != nil
			if arguments, ok := task.Get(mod.Name).Value().(*value.Dict); ok {
				if mistakes, _ := mod.Check(arguments); len(mistakes) > 0 {
					t.Errorf("the example of %s: %+v", mod.Name, mistakes)
				}
			}
		}
		if !shown {
			t.Errorf("the example of %s does not use it", mod.Name)
		}
	}
}

func TestReferencePageIsCurrent(t *testing.T) {
	const page = "../docs/modules.md"
	want := manual.Reference(tasks.Modules())
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(page); err != nil || string(got) != want {
		t.Errorf("%s is out of date (%v): run go test ./tasks -update", page, err)
	}
}

// YAML reads 0077 as 63, and the umask 063 would let others read.
func TestUmaskMustBeOctalDigitsInQuotes(t *testing.T) {
	for name, others := range map[string]string{"user": "name: a", "pip": "name: a", "git": "repo: a, dest: b"} {
		for umask, valid := range map[string]bool{`"0077"`: true, `"22"`: true, `""`: true, "0077": false, "22": false, `"088"`: false, `"0; id"`: false} {
			mistakes, _ := tasks.Modules().Find(name).Check(moduletest.YAML(t, "{"+others+", umask: "+umask+"}"))
			if valid != (len(mistakes) == 0) {
				t.Errorf("%s with umask: %s has the mistakes %+v", name, umask, mistakes)
			}
		}
	}
}
