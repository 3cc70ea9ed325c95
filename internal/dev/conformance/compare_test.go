package conformance_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// observations are lines of a run, a host, a subject and its value in JSON. The
// subject is "changes", the name of a registered result, or "file:" and a path.
type observations []string

// omission matches the values that are left out of the comparison, by their
// subject and keys joined with dots.
type omission = *regexp.Regexp

func parseOmission(text string) (omission, error) {
	patterns, reason, _ := strings.Cut(text, " -- ")
	if reason == "" {
		return nil, fmt.Errorf("the omission %q gives no reason", text)
	}
	expression := strings.NewReplacer(" ", "|", `\*`, ".*", `\{`, "(", ",", "|", `\}`, ")").Replace(regexp.QuoteMeta(patterns))
	return regexp.Compile("^(" + expression + ")$")
}

// matches tries a path by itself, and after each of the circumstances, as in check:PATH.
func matches(omissions []omission, path string, circumstances ...string) bool {
	return slices.ContainsFunc(omissions, func(o omission) bool {
		return o.MatchString(path) || slices.ContainsFunc(circumstances, func(c string) bool { return o.MatchString(c + ":" + path) })
	})
}

func (p *project) prune(run, path string, v any) {
	switch v := v.(type) {
	case map[string]any:
		sortFindings(v)
		circumstances := []string{run}
		for _, flag := range []string{"failed", "skipped"} {
			if v[flag] == true {
				circumstances = append(circumstances, flag)
			}
		}
		if v["state"] == "directory" {
			circumstances = append(circumstances, "directory")
		}
		for key, item := range v {
			if matches(p.omissions, path+"."+key, circumstances...) {
				delete(v, key)
			} else {
				p.prune(run, path+"."+key, item)
			}
		}
	case []any:
		for _, item := range v {
			p.prune(run, path, item)
		}
	}
}

// sortFindings orders the lists that Ansible gives in no fixed order.
func sortFindings(result map[string]any) {
	for _, key := range []string{"files", "ansible_interfaces", "ansible_all_ipv4_addresses", "ansible_all_ipv6_addresses"} {
		if found, isList := result[key].([]any); isList {
			slices.SortFunc(found, func(a, b any) int { return strings.Compare(pathOf(a), pathOf(b)) })
		}
	}
}

func pathOf(found any) string {
	if entry, isDict := found.(map[string]any); isDict {
		found = entry["path"]
	}
	return fmt.Sprint(found)
}

// compared returns the values that are not omitted, by run, host and subject.
func (p *project) compared(t *testing.T, seen observations) map[string]any {
	t.Helper()
	values := map[string]any{}
	for _, line := range seen {
		words := strings.SplitN(line, " ", 4)
		var v any
		decoder := json.NewDecoder(strings.NewReader(words[3]))
		decoder.UseNumber()
		must(t, decoder.Decode(&v))
		if !matches(p.omissions, words[2], words[0]) {
			p.prune(words[0], words[2], v)
			values[strings.Join(words[:3], " ")] = v
		}
	}
	return values
}

func encode(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it was decoded from JSON
	return strings.TrimSpace(text.String())
}

func (p *project) save(t *testing.T, seen observations) {
	t.Helper()
	var text strings.Builder
	values := p.compared(t, seen)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintln(&text, key, encode(values[key]))
	}
	must(t, os.WriteFile(p.recording(), []byte(text.String()), 0o644))
}

func (p *project) recorded(t *testing.T) observations {
	t.Helper()
	text, err := os.ReadFile(p.recording())
	must(t, err)
	return slices.Collect(strings.Lines(string(text)))
}

// compare fails the test for each value that differs.
func (p *project) compare(t *testing.T, want, got observations) {
	t.Helper()
	for _, d := range differences("", p.compared(t, want), p.compared(t, got)) {
		words := strings.SplitN(strings.TrimPrefix(d.path, "."), " ", 3)
		if d.want != (absent{}) || !matches(p.extras, words[len(words)-1], words[0]) {
			t.Errorf("%s: Ansible gave %s, not %s", strings.Join(words, " "), encode(d.want), encode(d.got))
		}
	}
}

type difference struct {
	path      string
	want, got any
}

// absent stands for a key that only the other side has.
type absent struct{}

func (absent) MarshalJSON() ([]byte, error) { return []byte(`"(absent)"`), nil }

func differences(path string, want, got any) (found []difference) {
	wanted, gotten := members(want), members(got)
	if len(wanted) == 0 || len(gotten) == 0 {
		if encode(want) != encode(got) {
			found = append(found, difference{path, want, got})
		}
		return found
	}
	keys := maps.Clone(wanted)
	maps.Copy(keys, gotten)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		found = append(found, differences(path+key, memberOf(wanted, key), memberOf(gotten, key))...)
	}
	return found
}

// members returns what a list or mapping holds, by the suffix that each adds to a path.
func members(v any) map[string]any {
	found := map[string]any{}
	switch v := v.(type) {
	case map[string]any:
		for key, item := range v {
			found["."+key] = item
		}
	case []any:
		for i, item := range v {
			found[fmt.Sprintf("[%d]", i)] = item
		}
	}
	return found
}

func memberOf(members map[string]any, key string) any {
	if v, present := members[key]; present {
		return v
	}
	return absent{}
}
