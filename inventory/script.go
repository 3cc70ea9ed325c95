package inventory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"rdmarun/internal/ansible/program"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/text/source"
)

const (
	defaultScriptTimeout = 5 * time.Minute
	scriptsAtOnce        = 8
)

// readScript asks a program for the inventory, and for each host's variables unless they came with it.
func (l *loader) readScript(path string) {
	root, problems := l.askScript(path, "--list")
	if l.problems = append(l.problems, problems...); root == nil {
		return
	}
	mentioned := l.readListing(root)
	if root.Get("_meta").Get("hostvars") != nil {
		return
	}
	answers, hostProblems := make([]*yamlfile.Node, len(mentioned)), make([]source.Problems, len(mentioned))
	calls, failed := errgroup.WithContext(context.Background())
	calls.SetLimit(scriptsAtOnce)
	for i, h := range mentioned {
		calls.Go(func() error {
			if failed.Err() == nil {
				answers[i], hostProblems[i] = l.askScript(path, "--host", h.name)
			}
			return hostProblems[i].Err()
		})
	}
	if err := calls.Wait(); err != nil {
		l.problems.Add(source.Position{}, err)
		return
	}
	for i, h := range mentioned {
		l.problems = append(l.problems, hostProblems[i]...)
		h.vars = append(h.vars, l.variables(answers[i], "the variables of "+h.name))
	}
}

// askScript returns the JSON object that a script prints, or nil.
func (l *loader) askScript(path string, args ...string) (*yamlfile.Node, source.Problems) {
	var problems source.Problems
	output, stderr, err := program.Run(path, cmp.Or(l.origin.ScriptTimeout, defaultScriptTimeout), args...)
	if err != nil {
		return nil, source.Problems{{Message: "the inventory script " + err.Error(), Outage: true}}
	}
	if stderr != "" {
		problems.Warnf(source.Whole(path), "the script says: %s", stderr)
	}
	call := path + " " + strings.Join(args, " ")
	text, err := source.Decode("the output of "+call, output)
	if problems.Add(source.Position{}, err); err != nil {
		return nil, problems
	}
	output = []byte(strings.TrimSpace(text))
	// Indented, so that a message can quote one line of it.
	var indented bytes.Buffer
	switch err := json.Indent(&indented, output, "", "  "); {
	case len(output) == 0:
		problems.Addf(source.Position{}, "the inventory script %s printed nothing; it must print a JSON object", call)
	case err != nil:
		problems.AddWithHint(source.Position{}, "messages belong on standard error", "what the inventory script %s printed is not JSON: %v", call, err)
	case output[0] != '{':
		problems.Addf(source.Position{}, "the inventory script %s must print a JSON object", call)
	default:
		root, more := l.yaml().Parse(&source.File{Path: "the output of " + call, Text: indented.String()})
		return root, append(problems, more...)
	}
	return nil, problems
}

// readListing reads what a script or ansible-inventory prints for --list, and returns its hosts.
func (l *loader) readListing(root *yamlfile.Node) []*host {
	var mentioned []*host
	seen := map[*host]bool{}
	for _, entry := range root.Entries {
		if entry.Key.Text == "_meta" {
			continue
		}
		g, body := l.group(entry.Key.Text), entry.Value
		hosts := body.Get("hosts")
		switch {
		case body.Kind == yamlfile.List:
			hosts = body
		case body.Kind != yamlfile.Mapping:
			l.problems.Addf(body.At, "the group %q must be an object or a list of hosts, not %s", g.name, value.Kind(body.Value()))
		case len(body.Entries) > 0 && !isGroup(body):
			l.problems.AddWithHint(entry.Key.At, source.Suggest(body.Entries[0].Key.Text, groupKeys()), "the group %q has none of hosts, children and vars", g.name)
		}
		for _, name := range l.listedNames(hosts, "hosts") {
			if err := checkHostName(name.Text); err != nil {
				l.problems.Add(name.At, err)
			} else if h := l.addHost(g, name.Text, []*value.Dict{l.sourceVars}); !seen[h] {
				seen[h], mentioned = true, append(mentioned, h)
			}
		}
		l.readGroupVariables(g, body.Get("vars"))
		for _, name := range l.listedNames(body.Get("children"), "children") {
			l.adopt(g, l.group(name.Text), name.At)
		}
	}
	if hostvars := root.Get("_meta").Get("hostvars"); hostvars != nil {
		if hostvars.Kind != yamlfile.Mapping {
			l.problems.Addf(hostvars.At, "_meta.hostvars must be an object, not %s", value.Kind(hostvars.Value()))
		}
		for _, entry := range hostvars.Entries {
			if h := l.hosts[entry.Key.Text]; seen[h] {
				h.vars = append(h.vars, l.variables(entry.Value, "the variables of "+h.name))
			}
		}
	}
	return mentioned
}

func (l *loader) listedNames(list *yamlfile.Node, key string) []*yamlfile.Node {
	if list == nil {
		return nil
	}
	isNoName := func(item *yamlfile.Node) bool { return item.Text == "" || item.IsNull() }
	if list.Kind != yamlfile.List || slices.ContainsFunc(list.Items, isNoName) {
		l.problems.Addf(list.At, "%q must be a list of names", key)
		return nil
	}
	return list.Items
}
