package recheck

import (
	"cmp"
	"slices"
	"sync"

	"rdmarun/internal/finding"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
)

// view is a record, indexed by the names of its ports and hosts.
type view struct {
	*record.Record
	hosts    map[string]record.Host
	ports    map[string]record.Port
	results  map[string]record.PortResult
	suspects []string
	series   []*record.Series
	// partners has those with which each port was tested.
	partners map[string][]string
	findings record.ByCulprit
	attached map[string]record.Attachment
	checked  *record.Checked
	unproved func([]record.FailedPair) []record.FailedPair
	// These are made when they are first asked for.
	links        func() *history.Links
	surroundings func() surroundings
}

// newView takes the record's results, which it stores only once it is concluded.
func newView(rec *record.Record, results []record.PortResult) *view {
	v := &view{
		Record: rec, hosts: map[string]record.Host{}, ports: map[string]record.Port{}, results: record.ByName(results), suspects: record.Suspects(results),
		partners: map[string][]string{}, findings: rec.FindingsByCulprit(), attached: rec.Topology.ByPort(), series: record.SeriesOf(rec.Tests),
		checked: rec.Checked(), unproved: history.Unproved(rec),
		links:        sync.OnceValue(func() *history.Links { return history.LinksOf(rec) }),
		surroundings: sync.OnceValue(func() surroundings { return surroundingsOf(rec) }),
	}
	for _, host := range rec.Hosts {
		v.hosts[host.Name] = host
		for _, port := range host.Ports {
			v.ports[port.ID] = port
		}
	}
	for _, test := range rec.Tests {
		v.partners[test.Client], v.partners[test.Server] = append(v.partners[test.Client], test.Server), append(v.partners[test.Server], test.Client)
	}
	return v
}

func (v *view) tested(port string) bool { return port != "" && len(v.partners[port]) > 0 }

// condition sums up a port, or a whole host.
func (v *view) condition(name string) record.Condition {
	result, judged := v.results[name]
	if !judged {
		for _, f := range v.findings.On(name) {
			result.Note(*f)
		}
	}
	// Hosts may be rechecked under different settings, and a result has the figures of only the first.
	for _, s := range v.series {
		for measure, figure := range map[record.Measure]**float64{record.MeasureSend: &result.SendGbps, record.MeasureReceive: &result.ReceiveGbps} {
			*figure = cmp.Or(*figure, s.Figure(record.Participant{Port: name, Measure: measure}))
		}
	}
	return record.Condition{Assessment: result.Assessment, GUID: v.ports[name].GUID, PCIAddress: v.ports[name].PCIAddress, SwitchPort: v.attached[name].Place(), Module: v.ports[name].Health.Plugged().Serial}
}

// unsolved returns the failed paths, unless a link between switches answers for them.
func unsolved(rec *record.Record) [][2]string {
	if !slices.ContainsFunc(rec.Findings, func(f record.Finding) bool {
		return !f.NamesHosts() && f.Fails() && f.Code.Kind().HasSuspects && f.Code != finding.SwitchLink
	}) {
		return nil
	}
	return rec.FailedPaths()
}

// entry returns a port, or a whole host, as a recheck lists it.
func entry(name string, before record.Condition) record.RecheckedPort {
	port := record.RecheckedPort{Host: record.HostOf(name), Before: before}
	if record.IsPort(name) {
		port.Port = name
	}
	return port
}
