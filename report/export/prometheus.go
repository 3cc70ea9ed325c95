package export

import (
	"fmt"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// metrics gathers gauges in Prometheus's text form, which wants each one's samples together.
type metrics struct {
	strings.Builder
	name, help string
	// written holds the current gauge's label sets, as a repeated one spoils the whole file.
	written map[string]bool
}

func (m *metrics) gauge(name, help string) {
	m.name, m.help, m.written = "rdmarun_"+name, help, map[string]bool{}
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
		fmt.Fprintf(m, "# HELP %s %s\n# TYPE %[1]s gauge\n", m.name, m.help)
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

func renderMetrics(rec *record.Record) (string, error) {
	var m metrics
	m.run(rec)
	m.findings(rec)
	m.ports(lists.Filter(portRows(rec), func(r portRow) bool { return r.ID != "" }))
	return m.String(), nil
}

func (m *metrics) run(rec *record.Record) {
	m.gauge("run_success", "1 if the run passed, with or without warnings.")
	m.sample(oneIf(rec.Run.Status.Passed()))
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
	m.gauge("host_status", "1 for how the host came out of the run.")
	for _, host := range rec.Hosts {
		m.sample(1, "host", host.Name, "status", string(host.Status))
	}
	m.gauge("ports", "RDMA ports that were found.")
	m.sample(float64(rec.Counts.Ports))
	m.gauge("ports_measured", "RDMA ports that have a figure.")
	m.sample(float64(rec.Counts.Measured))
}

func (m *metrics) findings(rec *record.Record) {
	m.gauge("findings", "Findings by severity.")
	for _, severity := range []record.Severity{record.SeverityFail, record.SeverityWarn, record.SeverityInfo} {
		m.sample(float64(lists.Count(rec.Findings, func(f record.Finding) bool { return f.Severity == severity })), "severity", string(severity))
	}
	m.gauge("finding_active", "1 for each culprit of each finding. Labels are empty where it names none.")
	for _, finding := range rec.Findings {
		names := finding.Named()
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			host, port := record.SplitPort(name)
			m.sample(1, append(portLabels(host, port), "code", string(finding.Code), "severity", string(finding.Severity),
				"acknowledged", strconv.FormatBool(finding.Acknowledged != nil))...)
		}
	}
}

// portLabels follows node_exporter's InfiniBand metrics, so that the two can be joined.
func portLabels(host, name string) []string {
	device, port, _ := strings.Cut(name, "/")
	return []string{"host", host, "device", device, "port", port}
}

func (m *metrics) ports(rows []portRow) {
	const bytesPerGigabit, secondsPerMicrosecond = 1e9 / 8, 1e-6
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
	m.gauge("port_latency_seconds", "The port's best measured latency with any partner.")
	for _, row := range rows {
		scaled(row, row.LatencyUs, secondsPerMicrosecond)
	}
}
