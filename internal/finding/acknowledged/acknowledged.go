// Package acknowledged reads and writes the operator's file of acknowledged findings.
package acknowledged

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/finding"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/source"
)

// Read returns the entries that hold now, and those that have expired.
// An entry holds to the end of its last day, in local time.
func Read(path string, now time.Time) (current, expired []record.AcknowledgementEntry, problems source.Problems) {
	entries, problems := readEntries(yamlfile.Read(path))
	for _, entry := range entries {
		if entry.Until < now.Format(time.DateOnly) {
			expired = append(expired, entry)
		} else {
			current = append(current, entry)
		}
	}
	return current, expired, problems
}

func parse(file *source.File) (record.Acknowledgements, source.Problems) {
	return readEntries(yamlfile.Parse(file))
}

func readEntries(root *yamlfile.Node, problems source.Problems) (record.Acknowledgements, source.Problems) {
	if root.IsNull() {
		return nil, problems
	}
	if root.Kind != yamlfile.List {
		problems.Addf(root.At, "the acknowledged findings must be a list, each with code, reason, until, and hosts or ports")
		return nil, problems
	}
	var entries record.Acknowledgements
	for _, item := range root.Items {
		entries = append(entries, readEntry(item, &problems))
	}
	return entries, problems
}

func readEntry(item *yamlfile.Node, problems *source.Problems) record.AcknowledgementEntry {
	parsed := record.AcknowledgementEntry{Names: map[string]bool{}, Place: fmt.Sprintf("%s:%d", item.At.Path(), item.At.Line)}
	if item.Kind != yamlfile.Mapping {
		problems.Addf(item.At, "an acknowledgement must be a mapping with code, reason, until, and hosts or ports")
		return parsed
	}
	culpritKeys := []string{"hosts", "ports", "switch_ports"}
	keys := append([]string{"code", "reason", "until", "no_culprit"}, culpritKeys...)
	for _, entry := range item.Entries {
		if key := entry.Key.Text; !slices.Contains(keys, key) {
			hint := cmp.Or(source.Suggest(key, keys), "the keys are "+strings.Join(keys, ", "))
			problems.Add(entry.Key.At, source.Problem{Message: fmt.Sprintf("an acknowledgement has no key %q", key), Hint: hint})
		}
	}
	text := func(key string, valid func(string) bool, wanted string) string {
		node := item.Get(key)
		switch {
		case node.IsNull():
			problems.Addf(item.At, "the acknowledgement needs %s: %s", key, wanted)
		case node.Kind != yamlfile.Scalar || !valid(strings.TrimSpace(node.Text)):
			problems.Addf(node.At, "%s must be %s", key, wanted)
		default:
			return strings.TrimSpace(node.Text)
		}
		return ""
	}
	given := func(text string) bool { return text != "" }
	if code := text("code", given, "one finding's code, such as "+string(finding.PortDown)); code != "" {
		var err error
		if parsed.Code, err = finding.Parse(code, finding.AnySource); err != nil {
			problems.Add(item.Get("code").At, source.Problem{Message: fmt.Sprintf("no finding has the code %q", code), Hint: err.Error()})
		}
	}
	parsed.Reason = text("reason", given, "a few words on why the finding may stay")
	parsed.Until = text("until", func(day string) bool {
		_, err := time.Parse(time.DateOnly, day)
		return err == nil
	}, "a date such as 2030-01-31")

	known := len(*problems)
	if !item.Get("no_culprit").IsNull() {
		parsed.NoCulprit = text("no_culprit", func(word string) bool { return word == "true" }, "true, or be left out") != ""
	}
	for _, key := range culpritKeys {
		for _, node := range item.Get(key).OneOrMany() {
			names, err := culpritNames(key, node.Text)
			problems.Add(node.At, err)
			for _, name := range names {
				parsed.Names[name] = true
			}
		}
	}
	if len(parsed.Names) == 0 && !parsed.NoCulprit && len(*problems) == known {
		problems.Addf(item.At, "the acknowledgement needs hosts, ports or switch_ports, so that it cannot hide the same fault elsewhere; for a finding that names none, write no_culprit: true")
	}
	return parsed
}

func culpritNames(key, text string) ([]string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, fmt.Errorf("%s must be a name or a list of names", key)
	}
	if key == "switch_ports" {
		return switchPlaces(text), nil
	}
	names, err := hostlist.Expand(text)
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
		switch slashes := strings.Count(name, "/"); {
		case strings.ContainsAny(name, "*?"):
			return nil, fmt.Errorf("%s takes names and ranges such as node[01-04], and no wildcards", key)
		case key == "hosts" && slashes > 0:
			return nil, fmt.Errorf("%q is no host; list it under ports", name)
		case key == "ports" && slashes != 1 && slashes != 2:
			return nil, fmt.Errorf("%q is no port; write HOST/DEVICE/PORT or HOST/DEVICE", name)
		}
	}
	return names, err
}
