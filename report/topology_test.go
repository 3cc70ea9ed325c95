package report

import (
	"testing"

	"rdmarun/internal/record"
)

// cabled puts each port on a leaf, and gives the leaf's uplink a fault.
func cabled(rec *record.Record) *record.Record {
	uplink := [2]record.Attachment{{Switch: "leaf1", SwitchPort: "33"}, {Switch: "spine1", SwitchPort: "1"}}
	rec.Topology = &record.Topology{
		Switches: []record.Switch{{Name: "leaf1", Source: "ibnetdiscover"}, {Name: "spine1", Source: "ibnetdiscover"}},
		Links:    []record.SwitchLink{{Ends: uplink, Rate: "1X HDR"}},
		Subnets:  []record.Subnet{{ID: "0x1", Managers: []record.SubnetManager{{Node: "ufm1", State: "master"}}}},
	}
	for i, host := range rec.Hosts {
		for _, port := range host.Ports {
			rec.Topology.Attachments = append(rec.Topology.Attachments, record.Attachment{Port: port.ID, Switch: "leaf1", SwitchPort: thousands(i + 1)})
		}
	}
	rec.Findings = append(rec.Findings, record.Finding{Severity: record.SeverityFail, Code: "switch_link", SwitchPorts: uplink[:]})
	rec.Diagnostics = []string{"/cases/one.tar.gz"}
	rec.Conclude(rec.Run.Finished, false)
	return rec
}

func TestFindingsNameTheirSwitchPorts(t *testing.T) {
	rec := cabled(newCluster(3, 1).slow(1, 0).concluded())
	wantAll(t, replay(rec, 0), "switch: leaf1 port 2\n", "fail switch_link: leaf1 port 33, spine1 port 1\n",
		"3 ports on 1 switch; 1 link between switches", "Diagnostics: /cases/one.tar.gz")
	wantAll(t, pageText(rec), "ib0 leaf1 port 2", "leaf1 port 33", "ufm1 master")
}
