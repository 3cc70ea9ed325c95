package acknowledged

import (
	"regexp"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

var (
	linkWords = regexp.MustCompile(`^(?:the link from|switch|the uplinks of|one of these links:) |, on \d+ links?$|, | (?:↔|→|<->|->|to|or) `)
	shortPort = regexp.MustCompile(`^(.+)[:/]([\d\[\],-]+)$`)
)

// switchPlaces returns the switches and switch ports in a text, which may be a finding's words for its links.
// Each part also stands as it is, since a switch's name may hold anything.
func switchPlaces(text string) []string {
	places := []string{text}
	for _, part := range lists.Filter(linkWords.Split(text, -1), func(part string) bool { return part != "" }) {
		expanded, _ := hostlist.Expand(shortPort.ReplaceAllString(part, "$1 port $2")) // What is no range is a name.
		places = append(append(places, part), expanded...)
	}
	return places
}

// Named is an entry that has only its name yet, and the codes of the open findings that this matches.
type Named struct {
	Entry
	Open []finding.Code
}

var switchPort = regexp.MustCompile(`^[^:/]+[:/]\d+$`)

// Naming returns an entry for each host, port, link or switch. Only the open findings tell a switch's name from a host's.
func Naming(names []string, open []record.Finding) ([]Named, error) {
	switches := lists.Set(lists.FlatMap(open, func(f record.Finding) []string { return f.Switches }))
	named, entries := make([]Named, len(names)), make(record.Acknowledgements, len(names))
	for i, name := range names {
		key, list := "hosts", &named[i].Hosts
		switch {
		case strings.Contains(strings.ReplaceAll(name, ", ", ","), " ") || switchPort.MatchString(name) || switches[name]:
			key, list = "switch_ports", &named[i].SwitchPorts
		case strings.Contains(name, "/"):
			key, list = "ports", &named[i].Ports
		}
		culprits, err := culpritNames(key, name)
		if err != nil {
			return nil, err
		}
		*list, entries[i].Names = []string{name}, lists.Set(culprits)
	}
	for i, codes := range entries.CodesNamed(open) {
		named[i].Open = codes
	}
	return named, nil
}
