package record

import "testing"

func TestAFindingWithoutAHostIsAcknowledgedByItsSwitchPortOrAsSuch(t *testing.T) {
	link := Finding{Severity: SeverityFail, Code: "x", SwitchPorts: []Attachment{{Switch: "leaf1", SwitchPort: "7"}, {Switch: "spine1", SwitchPort: "2"}}}
	nobody, somebody := Finding{Severity: SeverityFail, Code: "x"}, Finding{Severity: SeverityFail, Code: "x", Hosts: []string{"n1"}}
	oneEnd, elsewhere := AcknowledgementEntry{Code: "x", Names: map[string]bool{"spine1 port 2": true}}, AcknowledgementEntry{Code: "x", Names: map[string]bool{"leaf1 port 8": true}}
	for i, c := range []struct {
		f     Finding
		entry AcknowledgementEntry
		want  Severity
	}{
		{link, oneEnd, SeverityWarn}, {link, elsewhere, SeverityFail}, {nobody, oneEnd, SeverityFail},
		{nobody, AcknowledgementEntry{Code: "x", NoCulprit: true}, SeverityWarn}, {nobody, AcknowledgementEntry{Code: "y", NoCulprit: true}, SeverityFail},
		{link, AcknowledgementEntry{Code: "x", NoCulprit: true}, SeverityFail}, {somebody, AcknowledgementEntry{Code: "x", NoCulprit: true}, SeverityFail},
	} {
		got := Acknowledgements{c.entry}.Apply([]Finding{c.f})
		if len(got) != 1 || got[0].Severity != c.want || got[0].Gravity() != SeverityFail {
			t.Errorf("case %d: got %+v", i, got)
		}
	}
}
