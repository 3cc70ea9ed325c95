package cron

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/tasks/host/script"
)

// table is a crontab's lines, without their ends.
type table []string

const marker = "#Ansible: "

var variableLine = regexp.MustCompile(`^([^\s#=]+)\s*=`)

func (t table) text() string {
	text := strings.TrimRight(strings.Join(t, "\n"), "\n")
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return text + "\n"
}

func (t table) jobs() []string {
	var names []string
	for _, line := range t {
		if name, ok := strings.CutPrefix(line, marker); ok {
			names = append(names, name)
		}
	}
	return names
}

func (t table) variables() []string {
	return lists.Filter(lists.Map(t, variableOf), func(name string) bool { return name != "" })
}

// variableOf returns the name that a line sets, or "".
func variableOf(line string) string { return script.Capture(variableLine, line) }

func sets(name string) func(line string) bool {
	return func(line string) bool { return variableOf(line) == name }
}

func (a cronArgs) line() string {
	words := a.times()
	if a.Special != "" {
		words = []string{"@" + a.Special}
	}
	if a.Disabled {
		words[0] = "#" + words[0]
	}
	if a.File != "" {
		words = append(words, a.User)
	}
	return strings.Join(append(words, a.job()), " ")
}

func (a cronArgs) edit(t table) (table, error) {
	if a.Env {
		return a.editVariable(t)
	}
	var entry, edited table
	if a.State == "present" {
		entry = table{marker + a.Name, a.line()}
	}
	// A job that is there without a mark is adopted, lest it run twice.
	if at := slices.Index(t, a.line()); entry != nil && at >= 0 && !slices.Contains(t, entry[0]) && (at == 0 || !strings.HasPrefix(t[at-1], marker)) {
		return slices.Insert(t, at, entry[0]), nil
	}
	for i := 0; i < len(t); i++ {
		if t[i] != marker+a.Name {
			edited = append(edited, t[i])
			continue
		}
		if i+1 < len(t) && !strings.HasPrefix(t[i+1], marker) {
			i++
		}
		edited, entry = append(edited, entry...), nil
	}
	return append(edited, entry...), nil
}

func (a cronArgs) editVariable(t table) (table, error) {
	if a.State == "absent" {
		return slices.DeleteFunc(t, sets(a.Name)), nil
	}
	line := a.Name + `="` + a.job() + `"`
	if slices.ContainsFunc(t, sets(a.Name)) {
		for i := range t {
			if sets(a.Name)(t[i]) {
				t[i] = line
			}
		}
		return t, nil
	}
	at := 0
	if neighbour := a.After + a.Before; neighbour != "" {
		if at = slices.IndexFunc(t, sets(neighbour)); at < 0 {
			return nil, fmt.Errorf("the crontab has no variable %s", neighbour)
		}
	}
	if a.After != "" {
		at++
	}
	return slices.Insert(t, at, line), nil
}
