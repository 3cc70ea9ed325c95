package topology

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/source"
)

// Cable is one cable of a plan, from a host's device or a switch's port to a switch.
type Cable struct {
	At             source.Position
	From, FromPort string
	// ToPort is "" where any port of the switch will do.
	To, ToPort string
}

const planRow = "a row is host,device,switch,port or switch,port,switch,port"

var planHeading = regexp.MustCompile(`(?i)^"?(host|from)"?\s*,`)

// ParsePlan reads rows of comma-separated values. Ranges in one row, as in
// "node[01-16],mlx5_0,leaf1,[1-16]", advance together.
func ParsePlan(file *source.File) ([]Cable, error) {
	if problem, found := source.NotText(file); found {
		return nil, source.Problems{problem}
	}
	var plan []Cable
	var problems source.Problems
	taken := map[[2]string]Cable{}
	for i, line := range strings.Split(file.Text, "\n") {
		at := source.Position{File: file, Line: i + 1}
		line = strings.TrimSpace(line)
		heading := len(plan) == 0 && planHeading.MatchString(line)
		if line == "" || line[0] == '#' || heading {
			continue
		}
		cables, err := parseRow(line, at)
		for _, cable := range cables {
			if err = cable.claim(taken); err != nil {
				break
			}
			plan = append(plan, cable)
		}
		problems.Add(at, err)
		if len(plan) > hostlist.Limit {
			problems.Addf(at, "a plan holds at most %d cables", hostlist.Limit)
			break
		}
	}
	if len(plan)+len(problems) == 0 {
		problems.Addf(source.Position{File: file}, "the plan lists no cable: %s", planRow)
	}
	return plan, problems.Err()
}

// claim refuses a second cable in one port. A cable may be listed from both ends.
func (c Cable) claim(taken map[[2]string]Cable) error {
	for _, end := range [][2]string{{c.From, c.FromPort}, {c.To, c.ToPort}} {
		other, used := taken[end]
		reversed := other.From == c.To && other.FromPort == c.ToPort && other.To == c.From && other.ToPort == c.FromPort
		if used && end[1] != "" && !reversed {
			return fmt.Errorf("port %s of %s already has a cable, on line %d", end[1], end[0], other.At.Line)
		}
		taken[end] = c
	}
	return nil
}

func parseRow(line string, at source.Position) ([]Cable, error) {
	reader := csv.NewReader(strings.NewReader(line))
	reader.TrimLeadingSpace = true
	cells, err := reader.Read()
	if mistake, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, mistake.Err
	}
	if len(cells) < 3 || len(cells) > 4 {
		return nil, fmt.Errorf("found %s: %s", count(len(cells), "column"), planRow)
	}
	columns, rows := [4][]string{3: {""}}, 1
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		columns[i] = []string{cell}
		if cell == "" && i < 3 {
			return nil, fmt.Errorf("column %d is empty: %s", i+1, planRow)
		}
		if strings.ContainsAny(cell, "[]") {
			if columns[i], err = hostlist.Expand(cell); err != nil {
				return nil, err
			}
		}
		rows = max(rows, len(columns[i]))
	}
	if i := slices.IndexFunc(columns[:], func(names []string) bool { return len(names) != 1 && len(names) != rows }); i >= 0 {
		return nil, fmt.Errorf("the range in column %d has %d entries, and another has %d", i+1, len(columns[i]), rows)
	}
	cables := make([]Cable, rows)
	for row := range cables {
		cell := func(column int) string { return columns[column][row%len(columns[column])] }
		cables[row] = Cable{At: at, From: cell(0), FromPort: cell(1), To: cell(2), ToPort: cell(3)}
	}
	return cables, nil
}
