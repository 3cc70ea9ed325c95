package builtin

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

// functions maps names to functions. Aliases share a key, with spaces between.
type functions map[string]*Function

func merge(parts ...functions) functions {
	all := functions{}
	for _, part := range parts {
		for names, function := range part {
			for name := range strings.FieldsSeq(names) {
				all[name] = function
			}
		}
	}
	return all
}

// Table holds the functions of one kind.
type Table struct {
	kind      string
	functions functions
	// missing names what Ansible has and this engine lacks, so that those are
	// not taken for misspellings.
	missing string
}

// NewTable returns a table of functions of a kind such as "lookup".
func NewTable(kind string, supported map[string]*Function, missing string) Table {
	return Table{kind, supported, missing}
}

// shortName returns name without the prefix of a collection that this engine draws on.
func shortName(name string) string {
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		switch name[:dot] {
		case "ansible.builtin", "ansible.legacy", "ansible.utils", "ansible.netcommon", "community.general":
			return name[dot+1:]
		}
	}
	return name
}

// Find returns a function, or the failure that refuses its name.
func (t Table) Find(name string) (*Function, *python.Failure) {
	short := shortName(name)
	if function, ok := t.functions[short]; ok {
		return function, nil
	}
	if strings.Contains(name, ".") || slices.Contains(strings.Fields(t.missing), short) {
		return nil, &python.Failure{Message: fmt.Sprintf("the %s %q is not supported", t.kind, name), Unsupported: true}
	}
	return nil, python.Failf("unknown %s %q", t.kind, name).Suggesting(short, t.Names)
}

// Get returns a function, or fails.
func (t Table) Get(name string) *Function {
	function, failure := t.Find(name)
	if failure != nil {
		panic(failure)
	}
	return function
}

// Has reports whether name is supported.
func (t Table) Has(name string) bool { return t.functions[shortName(name)] != nil }

// Names returns the supported names, sorted.
func (t Table) Names() []string { return slices.Sorted(maps.Keys(t.functions)) }

// Library is every built-in function. It never changes, so goroutines may share it.
type Library struct {
	Filters, Tests, Globals Table
	// Methods holds those of all types, for when the owner is not yet known.
	Methods                      Table
	ofString, ofList, ofMapping  functions
	ofNumber, ofDate, ofDuration functions
}

// NewLibrary returns the library.
func NewLibrary() *Library {
	l := &Library{
		ofString: merge(stringMethods(), rareStringMethods()), ofList: listMethods(), ofMapping: mappingMethods(),
		ofNumber: numberMethods(), ofDate: dateMethods(), ofDuration: durationMethods(),
	}
	l.Methods = Table{"method", merge(l.ofString, l.ofList, l.ofMapping, l.ofNumber, l.ofDate, l.ofDuration), missingMethods}
	l.Filters = Table{"filter", merge(logicFilters(), textFilters(), numberFilters(), sizeFilters(), listFilters(),
		selectionFilters(), setFilters(), mappingFilters(), regexFilters(), pathFilters(), encodingFilters(),
		jsonFilters(), yamlFilters(), randomFilters(), dateFilters(), machineFilters(), webFilters(), communityFilters(),
		addressFilters(), hardwareAddressFilters()), missingFilters}
	l.Tests = Table{"test", merge(valueTests(), comparisonTests(), resultTests(), regexTests(), versionTests(),
		machineTests(), webTests(), addressTests()), missingTests}
	l.Globals = Table{"function", merge(globals()), "lipsum"}
	return l
}

// Edits reports whether some method of this name changes its owner.
func (l *Library) Edits(name string) bool {
	edits := func(f *Function) bool { return f != nil && f.edits }
	return edits(l.ofList[name]) || edits(l.ofMapping[name])
}

// Method returns a method bound to its owner, and whether the owner has it.
func (l *Library) Method(owner any, name string) (python.Function, bool) {
	var method *Function
	switch owner := owner.(type) {
	case string:
		method = l.ofString[name]
	case *python.List:
		if !owner.Tuple || name == "index" || name == "count" {
			method = l.ofList[name]
		}
	case *python.Map:
		method = l.ofMapping[name]
	case int64, float64, *big.Int:
		method = l.ofNumber[name]
	case python.Time:
		method = l.ofDate[name]
	case python.Duration:
		method = l.ofDuration[name]
	}
	if method == nil {
		return nil, false
	}
	return func(arguments python.Arguments) any { return l.Invoke(method, name, owner, arguments) }, true
}

const (
	missingFilters = "urlize vault"
	missingTests   = "escaped vault_encrypted"
	missingMethods = "to_bytes hex astimezone time timetuple utcoffset isocalendar"
)
