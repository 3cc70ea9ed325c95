package export

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

const bytesPerGigabit, secondsPerMicrosecond = 1e9 / 8, 1e-6

// metrics gathers samples in Prometheus's text form, which wants each one's samples together.
type metrics struct {
	strings.Builder
	name, kind, help string
	// written holds the current gauge's label sets, as a repeated one spoils the whole file.
	written map[string]bool
}

func (m *metrics) gauge(name, help string) {
	m.name, m.kind, m.help, m.written = "rdmarun_"+name, "gauge", help, map[string]bool{}
}

func (m *metrics) counter(name, help string) {
	m.gauge(name, help)
	m.kind = "counter"
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// sample takes labels as names and values in turn.
func (m *metrics) sample(number float64, labels ...string) {
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+labelEscaper.Replace(report.OneLine(labels[i+1]))+`"`)
	}
	set := ""
	if len(pairs) > 0 {
		set = "{" + strings.Join(pairs, ",") + "}"
	}
	if len(m.written) == 0 {
		fmt.Fprintf(m, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", m.name, m.help, m.kind)
	}
	if !m.written[set] {
		m.written[set] = true
		m.WriteString(m.name + set + " " + strconv.FormatFloat(number, 'g', 13, 64) + "\n")
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func renderMetrics(rec *record.Record) (string, error) { return Metrics(rec, nil), nil }

// Metrics writes a run's gauges. status is that of the folder whose latest run it is, or nil.
func Metrics(rec *record.Record, status *record.Status) string {
	var m metrics
	findings, rows, ways := []record.Finding(rec.Findings), portRows(rec), []record.LinkResult(rec.Links)
	if status == nil {
		m.gauge("run_success", "1 if the run passed, with or without warnings.")
		m.sample(oneIf(rec.Run.Status.Passed()))
	} else {
		m.folder(rec, status)
		open := report.Findings(status.Open())
		// The folder keeps no notes, nor what is said of the acknowledgements.
		findings = slices.Concat(open, lists.Filter(findings, func(f record.Finding) bool {
			return f.Gravity() == record.SeverityInfo || f.Code.IsFrom(finding.Run)
		}))
		rows = withOpenFaults(rows, report.Findings(status.Faults))
		ways = withOpenLinkFaults(ways, report.Findings(status.Faults))
	}
	m.run(rec)
	m.findings(findings)
	rows = lists.Filter(rows, func(r portRow) bool { return r.ID != "" })
	m.ports(rows)
	m.counters(rec, rows)
	m.health(rec, rows)
	m.links(rec, ways)
	m.bisection(rec.Bisection)
	m.collectives(rec.Tests)
	return m.String()
}

func (m *metrics) folder(rec *record.Record, status *record.Status) {
	m.gauge("run_success", "1 if the run passed, with or without warnings, and its folder has no open fault and nothing in doubt.")
	m.sample(oneIf(rec.Run.Status.Passed() && len(status.Faults) == 0 && !status.InDoubt()))
	m.gauge("open_faults", "Failures that no test has cleared, and no acknowledgement covers.")
	m.sample(float64(len(status.Faults)))
	m.gauge("cluster_status", "1 for the verdict of rdmarun status.")
	for _, verdict := range lists.Filter(report.Verdicts, func(v record.Verdict) bool { return v != record.VerdictInterrupted }) {
		m.sample(oneIf(verdict == status.Verdict()), "status", string(verdict))
	}
	m.gauge("cluster_measured_timestamp_seconds", "When the latest run began that measured all hosts, or 0.")
	if status.Surveyed == nil {
		m.sample(0)
	} else {
		m.sample(float64(status.Surveyed.Started.Unix()))
	}
}

// withOpenFaults fails the ports that an open fault names, and adds those that the run lacks.
func withOpenFaults(rows []portRow, faults []record.Finding) []portRow {
	named := lists.Distinct(lists.FlatMap(faults, record.Finding.Named))
	faulty, listed := lists.Set(named), map[string]bool{}
	for i, row := range rows {
		if listed[row.ID] = true; faulty[row.ID] || faulty[row.host.Name] {
			rows[i].result = record.ResultFail
		}
	}
	for _, port := range lists.Filter(named, record.IsPort) {
		if !listed[port] {
			rows = append(rows, portRow{Port: record.Port{ID: port}, host: record.Host{Name: record.HostOf(port)}, result: record.ResultFail})
		}
	}
	return rows
}

func (m *metrics) run(rec *record.Record) {
	m.gauge("run_status", "1 for the verdict of the run.")
	for _, verdict := range report.Verdicts {
		m.sample(oneIf(verdict == rec.Run.Status), "status", string(verdict))
	}
	m.gauge("run_finished_timestamp_seconds", "When the run ended.")
	m.sample(float64(rec.Run.Finished.Unix()))
	m.gauge("run_duration_seconds", "How long the run took.")
	m.sample(report.RunSeconds(rec.Run))
	m.gauge("hosts", "Hosts by how they came out of the run.")
	for _, status := range []record.HostStatus{record.HostOK, record.HostFailed, record.HostUnreachable, record.HostSkipped} {
		m.sample(float64(len(report.HostsWith(rec, status))), "status", string(status))
	}
	m.gauge("host_away", "1 for an unreachable host that is acknowledged as away.")
	for _, host := range slices.Sorted(maps.Keys(rec.Away())) {
		m.sample(1, "host", host)
	}
	m.gauge("host_status", "1 for how the host came out of the run.")
	for _, host := range rec.Hosts {
		m.sample(1, "host", host.Name, "status", string(host.Status))
	}
	m.gauge("ports", "RDMA ports that were found.")
	m.sample(float64(rec.Counts.Ports))
	if rec.Counts.LeftOut > 0 {
		m.gauge("ports_left_out", "RDMA ports that are no part of the fabric.")
		m.sample(float64(rec.Counts.LeftOut))
	}
	m.gauge("ports_measured", "RDMA ports that have a figure.")
	m.sample(float64(rec.Counts.Measured))
}

func (m *metrics) findings(findings []record.Finding) {
	m.gauge("findings", "Findings by severity.")
	for _, severity := range []record.Severity{record.SeverityFail, record.SeverityWarn, record.SeverityInfo} {
		m.sample(float64(lists.Count(findings, func(f record.Finding) bool { return f.Severity == severity })), "severity", string(severity))
	}
	m.gauge("finding_active", "1 for each culprit of each finding. Labels are empty where it names none.")
	for _, f := range findings {
		names := f.Named()
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			host, port := record.SplitPort(name)
			m.sample(1, append(portLabels(host, port), "code", string(f.Code), "severity", string(f.Severity),
				"acknowledged", strconv.FormatBool(f.Acknowledged != nil))...)
		}
	}
}

// portLabels follows node_exporter's InfiniBand metrics, so that the two can be joined.
func portLabels(host, name string) []string {
	device, port, _ := strings.Cut(name, "/")
	return []string{"host", host, "device", device, "port", port}
}

func (m *metrics) ports(rows []portRow) {
	labels := func(row portRow, more ...string) []string {
		return append(portLabels(row.host.Name, row.name()), more...)
	}
	scaled := func(row portRow, number *float64, scale float64, more ...string) {
		if number != nil {
			m.sample(*number*scale, labels(row, more...)...)
		}
	}
	m.gauge("port_result", "1 for what the run proved of the port: pass, warn, fail, suspect or untested.")
	for _, row := range rows {
		m.sample(1, labels(row, "result", string(row.result))...)
	}
	m.gauge("port_info", "The port's state, firmware and place.")
	for _, row := range rows {
		m.sample(1, labels(row, "state", row.State, "firmware", row.Firmware, "pci_address", row.PCIAddress,
			"switch", row.cabledTo.Switch, "switch_port", row.cabledTo.SwitchPort)...)
	}
	m.gauge("port_rate_bytes_per_second", "The rate of the port's link.")
	for _, row := range rows {
		scaled(row, row.RateGbps, bytesPerGigabit)
	}
	m.gauge("port_bandwidth_bytes_per_second", "The port's best measured bandwidth with any partner.")
	for _, row := range rows {
		scaled(row, row.SendGbps, bytesPerGigabit, "direction", "send")
		scaled(row, row.ReceiveGbps, bytesPerGigabit, "direction", "receive")
	}
	m.gauge("port_threshold_bytes_per_second", "The highest bandwidth that a test required of the port.")
	for _, row := range rows {
		scaled(row, row.MinGbps, bytesPerGigabit)
	}
	m.gauge("port_latency_seconds", "The port's best measured latency with any partner.")
	for _, row := range rows {
		scaled(row, row.LatencyUs, secondsPerMicrosecond)
	}
}
