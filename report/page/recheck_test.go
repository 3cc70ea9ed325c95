package page

import (
	"strings"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

func TestARecheckShowsItsLinks(t *testing.T) {
	rec := reporttest.NewCluster(4, 1).Rechecked().Concluded()
	ends := []record.Attachment{{Switch: "leaf1", SwitchPort: "33"}, {Switch: "spine1", SwitchPort: "1"}}
	rec.Recheck.Links = []record.RecheckedLink{{
		SwitchPorts: ends, Outcome: record.OutcomeFixed, BeforeGbps: new(78.5), AfterGbps: new(195.3),
		Finding: record.Finding{Code: finding.SwitchLink, SwitchPorts: ends, Directions: []string{"spine1 port 1"}},
	}}
	text := pageText(rec)
	for _, words := range []string{"spine1 port 1 → leaf1 port 33", "switch_link; 78.5 Gb/s", "195.3 Gb/s", "2 fixed"} {
		if !strings.Contains(text, words) {
			t.Errorf("the page lacks %q", words)
		}
	}
}

func TestARecheckFoldsWhatFaredAlikeAndTellsItsPartners(t *testing.T) {
	c := reporttest.NewCluster(6, 1).Rechecked()
	for h := 2; h < 5; h++ {
		after := record.Condition{Assessment: record.Assessment{SendGbps: new(194.0 + float64(h))}}
		c.Recheck.Ports = append(c.Recheck.Ports, record.RecheckedPort{Host: c.Hosts[h].Name, Port: c.Port(h, 0), Outcome: record.OutcomeHealthy, After: after})
	}
	reporttest.WantAll(t, pageText(c.Concluded()), "node[03-05]/mlx5_0/1 ✓ healthy no figure sends 196.0–198.0 Gb/s")
	for i, host := range fabricOf(c).Hosts {
		if host.Partner != (i == 5) {
			t.Errorf("%+v", host)
		}
	}
}
