package record

import "testing"

func TestAFindingWithoutAHostIsAcknowledgedByItsSwitchPortOrAsSuch(t *testing.T) {
	link := Finding{Severity: SeverityFail, Code: "x", SwitchPorts: []Attachment{{Switch: "leaf1", SwitchPort: "7"}, {Switch: "spine1", SwitchPort: "2"}}}
	nobody, somebody := Finding{Severity: SeverityFail, Code: "x"}, Finding{Severity: SeverityFail, Code: "x", Hosts: []string{"n1"}}
	oneEnd, elsewhere := Waiver{Code: "x", Names: map[string]bool{"spine1 port 2": true}}, Waiver{Code: "x", Names: map[string]bool{"leaf1 port 8": true}}
	for i, c := range []struct {
		finding Finding
		waiver  Waiver
		want    Severity
	}{
		{link, oneEnd, SeverityWarn}, {link, elsewhere, SeverityFail}, {nobody, oneEnd, SeverityFail},
		{nobody, Waiver{Code: "x", NoCulprit: true}, SeverityWarn}, {nobody, Waiver{Code: "y", NoCulprit: true}, SeverityFail},
		{link, Waiver{Code: "x", NoCulprit: true}, SeverityFail}, {somebody, Waiver{Code: "x", NoCulprit: true}, SeverityFail},
	} {
		got := (&Record{Waivers: []Waiver{c.waiver}}).Acknowledge([]Finding{c.finding})
		if len(got) != 1 || got[0].Severity != c.want || got[0].Gravity() != SeverityFail {
			t.Errorf("case %d: got %+v", i, got)
		}
	}
}
