package export

// dashboardRows has the dashboard's panels. A graph shows the cluster's spread or its worst ten, as thousands of lines show nothing.
func dashboardRows() [][]chart {
	const (
		day        = 26 * 3600.0
		portName   = "{{host}}/{{device}}/{{port}}"
		linkName   = "{{switch}} port {{switch_port}} → {{to_switch}}"
		switchName = "{{switch}} port {{switch_port}}"
		bits       = "bps"
	)
	from := func(limit float64, below, above string) []step { return []step{{below, nil}, {above, &limit}} }
	stat := func(title, unit, expr string, colours []step) chart {
		return chart{kind: statPanel, title: title, unit: unit, colours: colours, queries: []query{{expr: expr}}}
	}
	table := func(title, expr string) chart {
		return chart{kind: tablePanel, title: title, empty: "–", queries: []query{{expr: expr}}}
	}
	graph := func(title, about, unit string, queries ...query) chart {
		return chart{kind: graphPanel, title: title, about: about, unit: unit, empty: "nothing reported", queries: queries}
	}
	spread := func(expr string, more ...query) []query {
		return append([]query{{"highest", "max(" + expr + ")"}, {"median", "quantile(0.5, " + expr + ")"}, {"lowest", "min(" + expr + ")"}}, more...)
	}
	return [][]chart{{
		stat("Healthy", "bool_yes_no", "rdmarun_run_success{$cluster}", from(1, "red", "green")),
		stat("Faults", "", `rdmarun_findings{$cluster, severity="fail"}`, from(1, "green", "red")),
		stat("Warnings", "", `rdmarun_findings{$cluster, severity="warn"}`, from(1, "green", "orange")),
		stat("Hosts unreachable", "", `rdmarun_hosts{$cluster, status="unreachable"}`, from(1, "green", "red")),
		stat("Links proved", "percentunit", "rdmarun_links_proved{$cluster} / (rdmarun_links{$cluster} > 0)", from(1, "orange", "green")),
		stat("Since the last full run", "s", "time() - (rdmarun_cluster_measured_timestamp_seconds{$cluster} > 0)", from(day, "green", "red")),
	}, {
		table("Open findings", `max by (severity, code, host, device, port, switch, switch_port, acknowledged) (`+
			`rdmarun_finding_active{$hosts, severity!="info"} * on (host, device, port) group_left (switch, switch_port) rdmarun_port_info{$hosts}`+
			` or rdmarun_finding_active{$hosts, severity!="info", device=""})`),
		table("Links at fault, suspect or with a warning", `max by (result, switch, switch_port, to_switch, to_switch_port) (rdmarun_link_result{$cluster, result=~"fail|suspect|warn"})`),
	}, {
		graph("Port bandwidth", "Each port's best with any partner.", bits,
			spread("8 * rdmarun_port_bandwidth_bytes_per_second{$hosts}", query{"median threshold", "quantile(0.5, 8 * rdmarun_port_threshold_bytes_per_second{$hosts})"})...),
		graph("Slowest ports", "The lower of sending and receiving.", bits,
			query{portName, "bottomk(10, 8 * min by (host, device, port) (rdmarun_port_bandwidth_bytes_per_second{$hosts}))"}),
		graph("Port latency", "Each port's best with any partner.", "s", spread("rdmarun_port_latency_seconds{$hosts}")...),
	}, {
		graph("Links between switches", "Each direction counts once.", "", query{"{{result}}", "count by (result) (rdmarun_link_result{$cluster})"}),
		graph("Slowest links", "The most that each direction carried.", bits, query{linkName, "bottomk(10, 8 * rdmarun_link_bandwidth_bytes_per_second{$cluster})"}),
		graph("Bisection", "What all hosts moved across the spines at once, in the worst round.", bits,
			query{"{{fabric}}", "8 * min by (fabric) (rdmarun_bisection_bytes_per_second{$cluster})"},
			query{"{{fabric}}, limit of the {{by}}", "8 * min by (fabric, by) (rdmarun_bisection_limit_bytes_per_second{$cluster})"}),
	}, {
		graph("NCCL bus bandwidth", "The slowest test of each kind, in bytes as nccl-tests counts.", "Bps",
			query{"{{tool}}, {{pattern}}", "rdmarun_collective_bus_bandwidth_bytes_per_second{$cluster}"},
			query{"{{tool}}, {{pattern}}: threshold", "rdmarun_collective_threshold_bytes_per_second{$cluster}"}),
		graph("Slowest hosts in NCCL", "Each host's best with any partner.", "Bps",
			query{"{{host}}, {{tool}}", `bottomk(10, rdmarun_host_bus_bandwidth_bytes_per_second{$hosts, pattern="pair"})`}),
	}, {
		graph("Error counters", "Summed over the ports.", "short", query{"{{counter}}", "sum by (counter) (rdmarun_port_errors_total{$hosts})"}),
		graph("Errors since the previous run", "", "short", query{portName + " {{counter}}", "topk(10, rdmarun_port_new_errors{$hosts})"}),
		graph("Errors, retransmissions and pauses in tests", "", "short", query{portName + " {{counter}}", "topk(10, rdmarun_port_test_events{$hosts})"}),
	}, {
		graph("Bit error ratio before correction", "Some errors here are normal.", "sci",
			query{portName, `topk(10, rdmarun_port_bit_error_ratio{$hosts, stage="raw"})`},
			query{switchName, `topk(10, rdmarun_switch_port_bit_error_ratio{$cluster, stage="raw"})`}),
		graph("Bit error ratio after correction", "Only the ports that have errors left.", "sci",
			query{portName + " {{stage}}", `topk(10, rdmarun_port_bit_error_ratio{$hosts, stage!="raw"} > 0)`},
			query{switchName + " {{stage}}", `topk(10, rdmarun_switch_port_bit_error_ratio{$cluster, stage!="raw"} > 0)`}),
		graph("Dimmest modules", "The weakest lane's received light.", "dBm", query{portName, "bottomk(10, rdmarun_port_module_receive_power_dbm{$hosts})"}),
		graph("Hottest modules", "", "celsius", query{portName, "topk(10, rdmarun_port_module_temperature_celsius{$hosts})"}),
	}}
}
