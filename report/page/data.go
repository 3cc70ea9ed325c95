package page

import (
	"cmp"
	"slices"
	"strconv"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

// With more device names than mapColumns, a host's ports go by position.
const mapColumns = 16

// fabricData is what the scripts draw, already judged. js/model.js describes it to them.
// A number that stands for a host, port, series or finding is its index.
type fabricData struct {
	Hosts    record.List[hostData]    `json:"hosts"`
	Ports    record.List[portData]    `json:"ports"`
	Columns  record.List[string]      `json:"columns"`
	Findings record.List[findingData] `json:"findings"`
	Series   record.List[seriesData]  `json:"series"`
	Tests    record.List[testData]    `json:"tests"`
	Groups   record.List[groupData]   `json:"groups"`
	Recheck  bool                     `json:"recheck"`
	// TestsLeft counts the tests that the page has no room for.
	TestsLeft int                        `json:"testsLeft"`
	Runs      record.List[record.RunRef] `json:"runs"`
	Trends    record.List[trendData]     `json:"trends"`
	Switches  record.List[switchData]    `json:"switches"`
	Links     record.List[linkData]      `json:"links"`

	hostIndex, portIndex, switchIndex map[string]int
	// wayIndex has each direction of a link, by the place that its traffic leaves.
	wayIndex map[string]int
}

type findingData struct {
	record.Finding
	// Link is the link, switch or path that it is about, if any.
	Link string `json:"link,omitempty"`
}

// mark is how a host, port, link or switch stands.
type mark string

// The marks. A port's is its result, or left_out if it is untested by design. Only a host is unreachable.
const (
	markFail         mark = "fail"
	markUnreachable  mark = "unreachable"
	markAcknowledged mark = "acknowledged"
	markSuspect      mark = "suspect"
	markWarn         mark = "warn"
	markUntested     mark = "untested"
	markPass         mark = "pass"
	markLeftOut      mark = "left_out"
)

// graver returns the mark that needs more attention. Any is graver than "".
func graver(a, b mark) mark {
	order := []mark{markPass, markUntested, markWarn, markSuspect, markAcknowledged, markUnreachable, markFail}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

func markOf(finding record.Finding) mark {
	switch {
	case finding.Acknowledged != nil && finding.Gravity() == record.SeverityFail:
		return markAcknowledged
	case finding.Severity == record.SeverityFail:
		return markFail
	case finding.Severity == record.SeverityWarn:
		return markWarn
	}
	return ""
}

func markOfResult(result record.Result, acknowledged bool) mark {
	if acknowledged {
		return markAcknowledged
	}
	return mark(result)
}

// assessment is what the run says against a host or port.
type assessment struct {
	Mark     mark                `json:"mark"`
	Findings record.List[int]    `json:"findings"`
	Untested record.List[string] `json:"untested"`
}

type hostData struct {
	assessment
	Name    string           `json:"name"`
	Status  string           `json:"status"`
	Error   string           `json:"error"`
	Changed int              `json:"changed"`
	System  record.System    `json:"system"`
	Ports   record.List[int] `json:"ports"`
	// Partner marks a host that a recheck only tested others against.
	Partner bool `json:"partner,omitempty"`
}

type portData struct {
	assessment
	ID         string   `json:"id"`
	Host       int      `json:"host"`
	Column     int      `json:"column"`
	State      string   `json:"state"`
	RateGbps   *float64 `json:"rate"`
	Firmware   string   `json:"firmware"`
	PCIAddress string   `json:"pci"`
	Netdev     string   `json:"netdev"`
	Switch     string   `json:"switch"`
	SwitchPort string   `json:"switchPort"`
	// LeftOut says why the port is no part of the fabric.
	LeftOut string `json:"leftOut,omitempty"`
}

// newFabricData also returns the tests that Tests stand for.
func newFabricData(rec *record.Record, all []report.Series) (*fabricData, []*record.Test) {
	d := &fabricData{hostIndex: map[string]int{}, portIndex: make(map[string]int, len(rec.Results)), switchIndex: map[string]int{}, wayIndex: map[string]int{}}
	d.Ports = make([]portData, 0, len(rec.Results))
	d.Recheck = rec.Recheck != nil
	d.addHosts(rec)
	d.addFindings(rec)
	d.markPorts(rec.Results)
	tests := d.addTests(all)
	d.addGroups(all)
	d.addSeries(all)
	d.addTrend(rec.Trend)
	d.addTopology(rec)
	for i, test := range tests {
		d.Tests[i].Path = d.ways(test.Path)
	}
	d.assignColumns()
	return d, tests
}

// host returns the index of a host, which it adds if need be.
func (d *fabricData) host(name string) int {
	i, known := d.hostIndex[name]
	if !known {
		i, d.hostIndex[name] = len(d.Hosts), len(d.Hosts)
		d.Hosts = append(d.Hosts, hostData{Name: name, Status: "unknown"})
	}
	return i
}

// port returns the index of a port, which it adds if need be: a finding may name one that is gone.
func (d *fabricData) port(id string) int {
	i, known := d.portIndex[id]
	if !known {
		i = d.addPort(d.host(record.HostOf(id)), record.Port{ID: id})
	}
	return i
}

func (d *fabricData) addPort(host int, port record.Port) int {
	i := len(d.Ports)
	d.portIndex[port.ID], d.Hosts[host].Ports = i, append(d.Hosts[host].Ports, i)
	d.Ports = append(d.Ports, portData{assessment: assessment{Mark: markUntested}, ID: port.ID, Host: host, State: port.State, RateGbps: port.RateGbps,
		Firmware: port.Firmware, PCIAddress: port.PCIAddress, Netdev: port.Netdev})
	return i
}

// assessmentOf returns that of the port, or of the host if port is "". It is valid until the next is added.
func (d *fabricData) assessmentOf(host, port string) *assessment {
	if port != "" {
		i := d.port(port)
		return &d.Ports[i].assessment
	}
	i := d.host(host)
	return &d.Hosts[i].assessment
}

func (d *fabricData) addHosts(rec *record.Record) {
	marks := map[record.HostStatus]mark{record.HostFailed: markFail, record.HostUnreachable: markUnreachable}
	for _, host := range rec.Hosts {
		i := d.host(host.Name)
		d.Hosts[i] = hostData{assessment: assessment{Mark: marks[host.Status]}, Name: host.Name, Status: report.HostState(host),
			Error: clip(host.Error, mostLineBytes), Changed: host.Changed, System: *cmp.Or(host.System, &record.System{})}
		for _, port := range host.Ports {
			d.addPort(i, port)
		}
	}
	if rec.Recheck != nil {
		rechecked := lists.Set(lists.Map(rec.Recheck.Ports, func(p record.RecheckedPort) string { return p.Host }))
		for i, host := range d.Hosts {
			d.Hosts[i].Partner = !rechecked[host.Name]
		}
	}
	// The maps show a host by its fabric ports. The table of ports has the others too.
	for _, port := range report.LeftOutPorts(rec) {
		i := d.port(port.ID)
		host := &d.Hosts[d.Ports[i].Host]
		d.Ports[i].LeftOut, host.Ports = clip(port.LeftOut, mostLineBytes), lists.Filter(host.Ports, func(other int) bool { return other != i })
	}
	for _, entry := range rec.Untested {
		s := d.assessmentOf(entry.Host, entry.Port)
		s.Untested = append(s.Untested, clip(entry.Reason, mostLineBytes))
	}
}

func (d *fabricData) addFindings(rec *record.Record) {
	for i, finding := range rec.Findings {
		blame := func(s *assessment) { s.Mark, s.Findings = graver(s.Mark, markOf(finding)), append(s.Findings, i) }
		for _, port := range finding.Ports {
			blame(d.assessmentOf("", port))
		}
		for _, host := range finding.Named()[len(finding.Ports):] {
			blame(d.assessmentOf(host, ""))
		}
		evidence, left := report.Head(finding.Evidence, mostEvidence)
		finding = report.WithoutSubject(finding)
		finding.Evidence = lists.Map(evidence, func(line string) string { return clip(line, mostLineBytes) })
		if left > 0 {
			finding.Evidence = append(finding.Evidence, report.Thousands(left)+" more in "+report.JSONFile)
		}
		link := clip(report.LinkCulprit(finding), mostLineBytes)
		finding.Ports, finding.Hosts, finding.SwitchPorts, finding.Directions = nil, nil, nil, nil
		d.Findings = append(d.Findings, findingData{finding, link})
	}
}

// markPorts replaces the marks that findings gave the ports.
func (d *fabricData) markPorts(results []record.PortResult) {
	for _, result := range results {
		if result.Port == "" {
			continue
		}
		i := d.port(result.Port)
		if d.Ports[i].Mark = markOfResult(result.Result, result.Acknowledged); d.Ports[i].Mark == markUntested && d.Ports[i].LeftOut != "" {
			d.Ports[i].Mark = markLeftOut
		}
	}
}

type trendData struct {
	Metric metricData `json:"metric"`
	Rows   []trendRow `json:"rows"`
}

// trendRow has a figure for each of the runs. Port is nil for a participant that is no port.
type trendRow struct {
	Name    string     `json:"name"`
	Port    *int       `json:"port"`
	Figures []*float64 `json:"figures"`
}

func (d *fabricData) addTrend(trend *record.Trend) {
	if trend == nil {
		return
	}
	d.Runs = trend.Runs
	for _, metric := range record.Metrics {
		data := trendData{Metric: newMetricData(metric)}
		for _, past := range trend.Ports {
			row := trendRow{Name: past.Port, Figures: lists.Map(past.Of(metric.Name), rounded)}
			if i, known := d.portIndex[past.Port]; known {
				row.Port = &i
			}
			if cmp.Or(row.Figures...) != nil {
				data.Rows = append(data.Rows, row)
			}
		}
		if len(data.Rows) > 0 {
			d.Trends = append(d.Trends, data)
		}
	}
}

// assignColumns gives each device name a column of the heat map.
func (d *fabricData) assignColumns() {
	devices := lists.Map(d.Ports, func(p portData) string { _, device := record.SplitPort(p.ID); return device })
	d.Columns = lists.Distinct(lists.FlatMap(d.Hosts, func(host hostData) []string { return lists.Map(host.Ports, func(i int) string { return devices[i] }) }))
	if len(d.Columns) <= mapColumns {
		slices.SortFunc(d.Columns, hostlist.Compare)
		for i, device := range devices {
			d.Ports[i].Column = slices.Index(d.Columns, device)
		}
		return
	}
	d.Columns = nil
	for _, host := range d.Hosts {
		for position, i := range host.Ports {
			d.Ports[i].Column = position
			if position == len(d.Columns) {
				d.Columns = append(d.Columns, "port "+strconv.Itoa(position+1))
			}
		}
	}
}
