package report

import (
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const listedSwitchPorts = 8

// switchPorts says where a finding's culprits are cabled, or which link it concerns.
func switchPorts(finding record.Finding) string {
	shown, left := head(finding.SwitchPorts, listedSwitchPorts)
	places := lists.Map(shown, func(a record.Attachment) string {
		if a.Port == "" || len(finding.Ports) == 1 {
			return a.Place()
		}
		return a.Port + " on " + a.Place()
	})
	if left > 0 {
		places = append(places, "and "+thousands(left)+" more in "+jsonName)
	}
	return strings.Join(places, ", ")
}

// topologyTally writes "32 ports on 4 switches, 1 subnet", or "" where nothing is known.
func topologyTally(t *record.Topology) string {
	if t == nil || len(t.Attachments) == 0 {
		return ""
	}
	used := len(lists.GroupBy(t.Attachments, func(a record.Attachment) string { return a.Switch }))
	text := count(len(t.Attachments), "port") + " on " + thousands(used) + " switch"
	if used > 1 {
		text += "es"
	}
	if len(t.Links) > 0 {
		text += "; " + count(len(t.Links), "link") + " between switches"
	}
	if len(t.Subnets) > 1 {
		text += "; " + count(len(t.Subnets), "subnet")
	}
	return text
}
