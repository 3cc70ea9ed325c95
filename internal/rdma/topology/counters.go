package topology

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

// linkCounter counts faults of the cable at the port itself. Discards, waits and
// errors marked upstream say nothing of this link, and are left out.
type linkCounter struct {
	name string
	// full is where the counter sticks, unless the switch has 64-bit ones.
	full uint64
	// failsAt is the rise that fails a link. Less is a warning.
	failsAt uint64
}

var linkCounters = []linkCounter{
	{"LinkDownedCounter", 0xff, 1},
	{"LinkErrorRecoveryCounter", 0xff, 1},
	{"SymbolErrorCounter", 0xffff, 100},
	{"PortRcvErrors", 0xffff, 100},
	{"LocalLinkIntegrityErrors", 0xf, 1},
	{"ExcessiveBufferOverrunErrors", 0xf, 1},
}

// Reading is the error counters of a subnet's switches at one time.
type Reading struct {
	// counts holds the link counters that are not zero.
	counts map[End]map[string]uint64
	// switches counts those that were reached, and mentioned holds those with a line of their own.
	switches  int
	mentioned map[GUID]bool
	// failedLIDs holds the switches that left some query unanswered.
	failedLIDs map[int]bool
}

var (
	errorsLine  = regexp.MustCompile(`(?m)^ +GUID 0x([0-9a-f]+) port (\d+):(.*)$`)
	errorCount  = regexp.MustCompile(`\[(\w+) == (\d+)`)
	summaryLine = regexp.MustCompile(`(?m)^## Summary: (\d+) nodes checked`)
	failedQuery = regexp.MustCompile(`Lid (\d+)`)
)

// ParseReading reads the output and the complaints of ibqueryerrors --switch, run without thresholds.
func ParseReading(output, complaints string) (*Reading, error) {
	summary := summaryLine.FindStringSubmatch(output)
	if summary == nil {
		return nil, errors.New("printed no summary")
	}
	r := &Reading{counts: map[End]map[string]uint64{}, switches: number(summary[1]), mentioned: map[GUID]bool{}, failedLIDs: map[int]bool{}}
	for _, match := range failedQuery.FindAllStringSubmatch(complaints, -1) {
		r.failedLIDs[number(match[1])] = true
	}
	if strings.Contains(output, "PMA query failures") && len(r.failedLIDs) == 0 {
		return nil, errors.New("could not read some switches, and did not say which")
	}
	for _, match := range errorsLine.FindAllStringSubmatch(output, -1) {
		end, counts := End{hexGUID(match[1]), number(match[2])}, map[string]uint64{}
		r.mentioned[end.GUID] = true
		for _, field := range errorCount.FindAllStringSubmatch(match[3], -1) {
			if slices.ContainsFunc(linkCounters, func(c linkCounter) bool { return c.name == field[1] }) {
				counts[field[1]], _ = strconv.ParseUint(field[2], 10, 64)
			}
		}
		if len(counts) > 0 {
			r.counts[end] = counts
		}
	}
	return r, nil
}

// Clean reports whether no link has ever counted an error.
func (r *Reading) Clean() bool { return len(r.counts) == 0 }

// covers reports whether a counter that is missing from the reading was zero, rather than unread.
func (r *Reading) covers(node *Node, switches int) bool {
	return node.LID != 0 && !r.failedLIDs[node.LID] && (r.switches >= switches || r.mentioned[node.GUID])
}

// ErrorFindings names the links whose counters rose between two readings, and
// sums up the counters that can tell nothing.
func (m *Map) ErrorFindings(subnet *Subnet, before, after *Reading) []record.Finding {
	var findings []record.Finding
	var unknown []string
	switches, unread := subnet.Switches(), map[GUID]bool{}
	for _, link := range subnet.Links {
		if m.linkKind(subnet, link) == "" {
			continue
		}
		severity := record.SeverityWarn
		var rises []string
		for _, end := range link.Ends {
			node := subnet.Nodes[end.GUID]
			if !node.IsSwitch || unread[end.GUID] {
				continue
			}
			if !before.covers(node, switches) || !after.covers(node, switches) {
				unknown, unread[end.GUID] = append(unknown, m.nodeName(node)+" may not have answered"), true
				continue
			}
			for _, counter := range linkCounters {
				switch old, now := before.counts[end][counter.name], after.counts[end][counter.name]; {
				case now > old:
					rises = append(rises, fmt.Sprintf("%s: %s rose from %d to %d", m.place(end).Place(), counter.name, old, now))
					if now-old >= counter.failsAt {
						severity = record.SeverityFail
					}
				case now == counter.full:
					unknown = append(unknown, fmt.Sprintf("%s: %s is saturated at %d", m.place(end).Place(), counter.name, now))
				}
			}
		}
		if len(rises) > 0 {
			f := m.accuse(link, severity, finding.LinkErrors, "is counting errors", rises...)
			f.Fix = "Clean and reseat the cable at both ends, or replace it."
			findings = append(findings, f)
		}
	}
	if len(unknown) > 0 {
		findings = append(findings, record.NewFinding(record.SeverityInfo, finding.SwitchCountersUnknown,
			fmt.Sprintf("some switch counters in the subnet %s cannot show new errors", subnet.id()), abridged(unknown)...))
	}
	return findings
}
