package recheck

import (
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

var uplink = []record.Attachment{{Switch: "near", SwitchPort: "9"}, {Switch: "spine", SwitchPort: "1"}}

// linked is a healthy run with a and b on one leaf, and c and d on another. b's test crosses the uplink.
func linked() *record.Record {
	rec := sound(180)
	rec.Topology = &record.Topology{Links: []record.SwitchLink{
		{Ends: [2]record.Attachment(uplink)}, {Ends: [2]record.Attachment{{Switch: "far", SwitchPort: "9"}, {Switch: "spine", SwitchPort: "2"}}},
	}}
	for i, name := range []string{"near", "near", "far", "far"} {
		rec.Topology.Attachments = append(rec.Topology.Attachments, record.Attachment{Port: rec.Hosts[i].Ports[0].ID, Switch: name})
	}
	for _, name := range []string{"near", "far", "spine"} {
		rec.Topology.Switches = append(rec.Topology.Switches, record.Switch{Name: name, ID: name, Source: "ibnetdiscover"})
	}
	rec.Tests[1].Path = []string{"near port 9", "spine port 2"}
	rec.Traffic = map[string]record.LinkTraffic{"near port 9": {Gbps: new(196.0), Proved: true}}
	return rec
}

func slowUplink(rec *record.Record) {
	rec.Tests[1].Status, rec.Traffic["near port 9"] = record.TestFail, record.LinkTraffic{Gbps: new(80.0), Suspect: true}
	rec.Findings = []record.Finding{{Severity: record.SeverityFail, Code: finding.SwitchLink, Summary: "slow", SwitchPorts: uplink, Directions: []string{"near port 9"}}}
}

// recheckLink returns the record of a recheck of a slow uplink. With a limit, it takes only those hosts.
func recheckLink(change func(*record.Record), limit ...string) *record.Record {
	earlier, now := linked(), linked()
	slowUplink(earlier)
	plan := planOf(earlier)
	plan.Inventory, plan.Limited = []string{"a", "b", "c", "d"}, len(limit) > 0
	targets := plan.Hosts()
	if plan.Limited {
		targets = limit
	}
	now.Recheck = plan.Begin(targets)
	if change(now); now.Topology != nil {
		learnt := record.Update{Topology: now.Topology}
		plan.Follow(now.Recheck, &learnt)
		now.Learn(learnt, nil)
	}
	now.Recheck = plan.Judge(now, targets, nil)
	return now
}

func TestALinkHasOneRowAndItsPortsHaveNone(t *testing.T) {
	carried := func(traffic record.LinkTraffic) func(*record.Record) {
		return func(rec *record.Record) { rec.Traffic["near port 9"] = traffic }
	}
	for name, c := range map[string]struct {
		change func(*record.Record)
		want   record.Outcome
		note   string
	}{
		"proved":         {func(*record.Record) {}, record.OutcomeFixed, ""},
		"slow":           {slowUplink, record.OutcomeStillFailing, "slow"},
		"pulled out":     {func(rec *record.Record) { rec.Topology.Links = rec.Topology.Links[1:] }, record.OutcomeStillFailing, "is gone"},
		"not crossed":    {carried(record.LinkTraffic{Reason: "no route"}), record.OutcomeNotMeasured, "no route"},
		"by slower ones": {carried(record.LinkTraffic{Gbps: new(98.0), Proved: true}), record.OutcomeNotMeasured, "earlier threshold"},
		"not seen":       {func(rec *record.Record) { rec.Topology = nil }, record.OutcomeNotMeasured, "could not be asked"},
		"moved": {func(rec *record.Record) {
			rec.Topology.Links[0].Ends[0].SwitchPort, rec.Traffic = "10", map[string]record.LinkTraffic{"near port 10": {Proved: true}}
		}, record.OutcomeFixed, "it was the link from near port 9"},
	} {
		now := recheckLink(c.change)
		r := now.Recheck
		if len(r.Ports) > 0 || len(r.Links) != 1 || r.Links[0].Outcome != c.want || !strings.Contains(strings.Join(r.Links[0].Notes, "; "), c.note) {
			t.Errorf("%s: got %+v and %+v", name, r.Links, r.Ports)
		}
		if next := planOf(now); (len(next.links) == 1) == (c.want == record.OutcomeFixed) || len(next.open) > 0 {
			t.Errorf("%s leaves open %+v and %+v", name, next.links, next.open)
		}
	}
}

func TestALimitLeavesALinkOpen(t *testing.T) {
	now := recheckLink(func(*record.Record) {}, "a")
	if link := now.Recheck.Links[0]; !link.LeftOut || link.Outcome.Passed() || !slices.Equal(planOf(now).Hosts(), []string{"b", "c"}) {
		t.Errorf("got %+v", link)
	}
}

func TestALinkThatNoTestCrossedTakesTheLeavesAtItsEnds(t *testing.T) {
	earlier := linked()
	earlier.Tests[1].Path = nil
	earlier.Findings = []record.Finding{{Severity: record.SeverityFail, Code: finding.SwitchLink, SwitchPorts: uplink, Missing: true}}
	plan := planOf(earlier)
	plan.Inventory = []string{"a", "b", "c", "d"}
	need := plan.Needs(plan.Begin(plan.Hosts()), plan.Hosts(), nil)[0]
	if !slices.Equal(plan.Hosts(), []string{"a", "c"}) || !need.ForLink || !slices.Equal(need.Offers[:need.Wanted], []string{"b", "d"}) {
		t.Errorf("got %v and %+v", plan.Hosts(), need)
	}
}
