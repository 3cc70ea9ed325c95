package nvconfig

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// reading is a value as mlxconfig shows it: "8", "ETH(2)", or "" if it is unknown.
type reading string

var namedNumber = regexp.MustCompile(`^(.+)\((\d+)\)$`)

// is reports whether text is the reading's number or its name.
func (r reading) is(text string) bool {
	name, number := string(r), string(r)
	if parts := namedNumber.FindStringSubmatch(name); parts != nil {
		name, number = parts[1], parts[2]
	}
	have, haveErr := strconv.ParseUint(number, 0, 64)
	want, wantErr := strconv.ParseUint(text, 0, 64)
	if haveErr == nil && wantErr == nil {
		return have == want
	}
	return strings.EqualFold(name, text)
}

type parameter struct {
	current, next reading
	readOnly      bool
}

// table is what `mlxconfig -e query` prints.
type table struct {
	parameters map[string]parameter
	// toolErrors joins the tool's errors. It may have printed the table all the same.
	toolErrors string
}

// The name's column is this wide in mstflint 4.21, and a longer name runs into the default value.
const nameWidth = 36

var row = regexp.MustCompile(`^[* ]?(RO)?\s+([A-Z]\S*)\s+(\S.*)`)

// parseTable is told which names matter, to part them from a value that they run into.
func parseTable(output string, wanted settings) table {
	found := table{parameters: map[string]parameter{}}
	var columns, messages []string
	for line := range strings.Lines(output) {
		if header, ok := strings.CutPrefix(line, "Configurations:"); ok {
			columns = strings.Fields(strings.ReplaceAll(header, "Next Boot", "Next"))
		} else if _, message, ok := strings.Cut(line, "-E- "); ok {
			messages = append(messages, strings.TrimSpace(message))
		} else if parts := row.FindStringSubmatch(line); parts != nil && slices.Contains(columns, "Next") {
			name, cells := parts[2], strings.Fields(strings.ReplaceAll(parts[3], ")", ") "))
			if len(cells) == len(columns)-1 {
				name, cells = gluedName(name, wanted), slices.Insert(cells, 0, "")
			}
			if name != "" && len(cells) == len(columns) {
				cell := func(column string) reading {
					if i := slices.Index(columns, column); i >= 0 && cells[i] != "N/A" {
						return reading(cells[i])
					}
					return ""
				}
				found.parameters[name] = parameter{current: cell("Current"), next: cell("Next"), readOnly: parts[1] != ""}
			}
		}
	}
	found.toolErrors = strings.Join(messages, "; ")
	return found
}

func gluedName(text string, wanted settings) (name string) {
	for _, s := range wanted {
		rest, ok := strings.CutPrefix(text, s.name)
		if ok && len(s.name) >= max(nameWidth, len(name)) && !strings.HasPrefix(rest, "_") {
			name = s.name
		}
	}
	return name
}
