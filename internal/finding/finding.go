// Package finding is the one table of the kinds of finding. All that follows from
// a code stands in its row, and docs/findings.md is drawn from the rows.
package finding

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// Code names a kind of finding. A report of a later release may hold one that the table lacks.
type Code string

// Kind is a row of the table.
type Kind struct {
	Code Code
	// Title names the cause in a verdict.
	Title string
	Topic Topic
	// Fail, Warn and Info say in Markdown what it means at each severity that it can have.
	Fail, Warn, Info string
	// Fix is the advice of a finding that has none more exact.
	Fix  string
	From Source
	// Explains is how the tests fall short that can be put down to it.
	Explains Symptom
	// Reach is set for a cause that lowers a port's ceiling. It explains slowness down to this share of the lowered floor.
	Reach float64
	// Needs is what a later run must have before the finding's absence clears it.
	Needs Need
	// Drains marks a fault of the node's own cards, links and settings, which needs no retest to drain it.
	Drains bool
	// Damage marks what broke, and so awaits a repair however many hosts have it.
	Damage bool
	// Slow says that the culprit was measured slow, and Caps that it is built so.
	Slow, Caps bool
	// HarmsCollectives marks what explains no test of a port, and can explain a collective.
	HarmsCollectives bool
	// HasSuspects marks one that may rest on failed tests, and yet name no culprit.
	HasSuspects bool
}

// Source is a set of the parts of a run that make a finding.
type Source int

// The sources.
const (
	Check Source = 1 << iota
	Topology
	Test
	// Run is the run's word on its own limits, the user's exceptions and a job's traffic. None of that stays open.
	Run
)

// Symptom is a set of the ways in which a test falls short.
type Symptom int

// The symptoms.
const (
	Slowness Symptom = 1 << iota
	Errors
)

// Need is a set of the things without which a fault cannot show.
type Need int

// The needs.
const (
	Traffic Need = 1 << iota
	// Peers are enough healthy hosts to outvote those with the fault.
	Peers
	// Switches are the answers of the culprit's switch.
	Switches
)

// Topic is a heading of the manual.
type Topic string

// table is in the order of table.go.
var table []*Kind

var byCode = map[Code]*Kind{}

func row(kind Kind) Code {
	table, byCode[kind.Code] = append(table, &kind), &kind
	return kind.Code
}

// Kinds returns the rows. Of two that explain a test, the earlier is the likelier cause.
func Kinds() []*Kind { return slices.Clone(table) }

// Kind returns the code's row, or an empty one: nothing follows from an unknown code.
func (c Code) Kind() *Kind { return cmp.Or(byCode[c], &Kind{}) }

// Title is the row's, or the code itself if it is unknown.
func (c Code) Title() string { return cmp.Or(c.Kind().Title, string(c)) }

// IsFrom reports whether one of the sources makes the finding.
func (c Code) IsFrom(sources Source) bool { return c.Kind().From&sources != 0 }

// Needs reports whether the finding can show only with that.
func (c Code) Needs(need Need) bool { return c.Kind().Needs&need != 0 }

// AnySource is for a setting that takes every code.
const AnySource = Check | Topology | Test | Run

// Parse refuses a code that none of the sources has. The error suggests one, or lists them.
func Parse(text string, sources Source) (Code, error) {
	if Code(text).IsFrom(sources) {
		return Code(text), nil
	}
	codes := lists.Map(lists.Filter(table, func(k *Kind) bool { return k.From&sources != 0 }), func(k *Kind) string { return string(k.Code) })
	slices.Sort(codes)
	return "", errors.New(cmp.Or(source.Suggest(text, codes), "the codes are "+strings.Join(codes, ", ")))
}

// Join lists codes for a reader.
func Join(codes []Code, separator string) string {
	return strings.Join(lists.Map(codes, func(c Code) string { return string(c) }), separator)
}
