package record

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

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

func TestEachCulpritGoesToTheFirstEntryThatNamesIt(t *testing.T) {
	entry := func(code finding.Code, reason string, names ...string) AcknowledgementEntry {
		return AcknowledgementEntry{Code: code, Reason: reason, Names: lists.Set(names)}
	}
	entries := Acknowledgements{entry("y", "other code", "n4"), entry("x", "card", "n2/ib1"), entry("x", "host", "n1", "n2"), entry("x", "late", "n1/ib0/1"), entry("x", "idle", "n9")}
	f := Accuse(SeverityFail, "x", []string{"n1/ib0/1", "n2/ib0/1", "n2/ib1/1", "n4/ib0/1"}, "slow")
	f.SwitchPorts = []Attachment{{"n2/ib1/1", "leaf1", "1"}, {"n4/ib0/1", "leaf1", "2"}}
	got := lists.Map(entries.Apply([]Finding{f}), func(f Finding) string {
		return fmt.Sprintf("%s %s %v %s", f.Severity, f.Summary, lists.Map(f.SwitchPorts, Attachment.Place), cmp.Or(f.Acknowledged, &Acknowledgement{Reason: "open"}).Reason)
	})
	if want := []string{"warn n2/ib1/1: slow [leaf1 port 1] card", "warn n[1-2]/ib0/1: slow [] host", "fail n4/ib0/1: slow [leaf1 port 2] open"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if unused := lists.Map(entries.Unused([]Finding{f}), func(e AcknowledgementEntry) string { return e.Reason }); !slices.Equal(unused, []string{"other code", "idle"}) {
		t.Errorf("%q are unused", unused)
	}
}
