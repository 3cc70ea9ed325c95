package jinja_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/text/source"
)

// A recording is a case of testdata/cases: lines of input, then "=> " and what
// Ansible made of it, which is JSON, "omit" or "error". Input is a playbook's
// string, unless it starts with "when: " or, for a template file, "file: ".
type recording struct{ input, outcome string }

func caseFiles(tb testing.TB) []string {
	tb.Helper()
	paths, err := filepath.Glob("testdata/cases/*.txt")
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no recorded cases: %v", err)
	}
	return paths
}

func readRecordings(tb testing.TB, path string) []recording {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	var recordings []recording
	input := ""
	for line := range strings.Lines(string(text)) {
		if outcome, ok := strings.CutPrefix(line, "=>"); ok {
			recordings = append(recordings, recording{strings.TrimSuffix(input, "\n"), strings.TrimSpace(outcome)})
			input = ""
		} else {
			input += line
		}
	}
	if input != "" {
		tb.Fatalf("%s ends in a case with no outcome", path)
	}
	return recordings
}

// variables is a Namespace.
type variables struct{ *value.Dict }

func (v variables) Lookup(name string) (any, bool) { return v.Get(name) }

type folder string

func (f folder) Read(folder, name string) (*source.File, error) {
	path := filepath.Join(string(f), folder, name)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return &source.File{Path: path, Text: string(text)}, nil
}

func (f folder) Folders() ([]string, error) { return []string{string(f)}, nil }

func environment(tb testing.TB) jinja.Environment {
	tb.Helper()
	node, problems := yamlfile.Read("testdata/vars.yaml")
	if err := problems.Err(); err != nil {
		tb.Fatal(err)
	}
	return jinja.Environment{Scope: variables{node.Value().(*value.Dict)}, Files: folder("testdata")}
}

func evaluate(env jinja.Environment, input string) (any, error) {
	if text, ok := strings.CutPrefix(input, "when: "); ok {
		return env.Condition(value.Template{Text: text})
	}
	if text, ok := strings.CutPrefix(input, "file: "); ok {
		return env.Render(value.Template{Text: text}, jinja.Options{TrimBlocks: true})
	}
	return env.Resolve(value.Template{Text: input})
}

func outcome(result any, err error) string {
	switch {
	case err != nil:
		return "error"
	case result == value.Omitted{}:
		return "omit"
	}
	return value.JSON(result, "")
}

func checkInput(input string) source.Problems {
	if text, ok := strings.CutPrefix(input, "when: "); ok {
		return jinja.CheckExpression(value.Template{Text: text})
	}
	return jinja.Check(value.Template{Text: strings.TrimPrefix(input, "file: ")})
}

const probeVariable, probeValue = "JINJA_PROBE", "{{ 6 * 7 }}"

func TestRecordedCases(t *testing.T) {
	t.Setenv(probeVariable, probeValue)
	env := environment(t)
	cached := env
	cached.Caches = []*jinja.Cache{{}}
	for _, path := range caseFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, c := range readRecordings(t, path) {
				if c.outcome != "error" && c.outcome != "omit" && !json.Valid([]byte(c.outcome)) {
					t.Fatalf("%s has no recorded outcome", c.input)
				}
				result, err := evaluate(env, c.input)
				if got := outcome(result, err); got != c.outcome {
					t.Errorf("%s\n got %s (%v)\nwant %s", c.input, got, err, c.outcome)
				}
				for range 2 {
					if got := outcome(evaluate(cached, c.input)); got != c.outcome {
						t.Errorf("%s\n got %s through a cache\nwant %s", c.input, got, c.outcome)
					}
				}
				if problems := checkInput(c.input); len(problems) > 0 && c.outcome != "error" {
					t.Errorf("%s\nis refused by Check: %v", c.input, problems)
				}
			}
		})
	}
}
