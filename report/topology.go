package report

import (
	"cmp"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const listedSwitchPorts = 8

// SwitchPorts says where a finding's culprits are cabled, or which link it concerns.
func SwitchPorts(finding record.Finding) string {
	places := lists.Map(finding.SwitchPorts, func(a record.Attachment) string {
		if a.Port == "" || len(finding.Ports) == 1 {
			return a.Place()
		}
		return a.Port + " on " + a.Place()
	})
	return strings.Join(AndMore(places, listedSwitchPorts, "in "+JSONFile), ", ")
}

// LinkRates returns the rate of each link between switches, by either end.
func LinkRates(rec *record.Record) map[record.Attachment]string {
	rates := map[record.Attachment]string{}
	for _, link := range cmp.Or(rec.Topology, &record.Topology{}).Links {
		rates[link.Ends[0]], rates[link.Ends[1]] = link.Rate, link.Rate
	}
	return rates
}

// PortsByID returns the ports of all the hosts.
func PortsByID(rec *record.Record) map[string]record.Port {
	ports := make(map[string]record.Port, len(rec.Results))
	for _, host := range rec.Hosts {
		for _, port := range host.Ports {
			ports[port.ID] = port
		}
	}
	return ports
}
