package topology

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/text/source"
)

const (
	largestPlan  = 16 << 20
	mostMistakes = 20
)

// readPlan returns the plan without the cables of inventory hosts that take no part.
func readPlan(hosts []*host) ([]topology.Cable, error) {
	first := hosts[0]
	inputs := first.Args.Inputs()
	if len(inputs) == 0 {
		return nil, nil
	}
	paths, err := first.Files.Find(inputs[0])
	if err != nil {
		return nil, err
	}
	plan, err := loadPlan(paths[0])
	if problems, ok := errors.AsType[source.Problems](err); ok {
		var lines []string
		for _, problem := range problems {
			lines = append(lines, problem.Error())
		}
		return nil, errors.New(strings.Join(lines, "\n"))
	}
	if err != nil {
		return nil, err
	}
	absent, err := absentHosts(hosts)
	return slices.DeleteFunc(plan, func(cable topology.Cable) bool { return absent[cable.From] }), err
}

type planFormat struct{}

// Check implements module.Format.
func (planFormat) Check(path string) error {
	_, err := loadPlan(path)
	return err
}

func loadPlan(path string) ([]topology.Cable, error) {
	file, err := readBounded(path)
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	plan, err := topology.ParsePlan(file)
	if problems, ok := errors.AsType[source.Problems](err); ok {
		return nil, problems[:min(len(problems), mostMistakes)]
	}
	return plan, err
}

func readBounded(path string) (*source.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, largestPlan+1))
	if err != nil {
		return nil, err
	}
	if len(text) > largestPlan {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, largestPlan>>20)
	}
	return source.NewFile(path, text)
}

func absentHosts(members []*host) (map[string]bool, error) {
	names, _, err := members[0].Variables.Evaluate(value.Template{Text: "groups['all'] | default([]) | list"})
	list, _ := names.([]any)
	absent := map[string]bool{}
	for _, name := range list {
		absent[value.Text(name)] = true
	}
	for _, member := range members {
		delete(absent, member.Name)
	}
	return absent, err
}
