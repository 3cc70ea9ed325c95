package kernel

import (
	"cmp"
	"path"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/tasks/host/converge"
)

// entry is a line of fstab or of /proc/mounts.
type entry struct{ source, path, kind, options, dump, pass string }

func parseEntry(line string) (entry, bool) {
	words := strings.Fields(line)
	if len(words) < 3 || strings.HasPrefix(words[0], "#") {
		return entry{}, false
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`, `\046`, "&", `\043`, "#")
	fields := make([]string, 6)
	for i, word := range words[:min(len(words), len(fields))] {
		if strings.HasPrefix(word, "#") {
			break
		}
		fields[i] = unescape.Replace(word)
	}
	return entry{fields[0], path.Clean(fields[1]), fields[2], cmp.Or(fields[3], "defaults"), cmp.Or(fields[4], "0"), cmp.Or(fields[5], "0")}, true
}

func (e entry) String() string {
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, `\`, `\134`)
	return strings.Join(lists.Map([]string{e.source, e.path, e.kind, e.options, e.dump, e.pass}, escape.Replace), " ")
}

// isFor reports whether two entries are for one place. Swap areas have none, and
// are told apart by their sources.
func (e entry) isFor(other entry) bool {
	return e.path == other.path && (path.IsAbs(e.path) || other.source == "" || e.source == other.source)
}

// lastFor returns the entry that counts for a place.
func lastFor(table string, place entry) (last entry, found bool) {
	for line := range strings.Lines(table) {
		if e, ok := parseEntry(line); ok && e.isFor(place) {
			last, found = e, true
		}
	}
	return last, found
}

// editTable returns fstab with exactly one line for the entry's place, or none.
func editTable(table string, wanted entry, keep bool) string {
	samePlace := func(line string) bool {
		e, ok := parseEntry(line)
		return ok && e.isFor(wanted)
	}
	if !keep {
		return converge.Without(table, samePlace)
	}
	return converge.SetLine(table, wanted.String(), samePlace, func(line string) bool {
		e, _ := parseEntry(line)
		return e == wanted
	})
}
