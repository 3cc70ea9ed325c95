package report

import (
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const listedSwitchPorts = 8

// SwitchPorts says where a finding's culprits are cabled, or which link it concerns.
func SwitchPorts(finding record.Finding) string {
	shown, left := Head(finding.SwitchPorts, listedSwitchPorts)
	places := lists.Map(shown, func(a record.Attachment) string {
		if a.Port == "" || len(finding.Ports) == 1 {
			return a.Place()
		}
		return a.Port + " on " + a.Place()
	})
	if left > 0 {
		places = append(places, "and "+Thousands(left)+" more in "+JSONFile)
	}
	return strings.Join(places, ", ")
}
