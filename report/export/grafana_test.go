package export

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

// everyMetric is a run that has something for each, as the latest of its folder.
func everyMetric() string {
	c := reporttest.BadLinks().Slow(1, 0).Collectives().Troubled()
	health := record.LinkHealth{RawBER: 1e-9, EffectiveBER: 2e-12, SymbolBER: 15e-255,
		Module: &record.Module{Temperature: record.Reading{Values: []float64{51}}, RxPower: record.Reading{Values: []float64{-1, record.NoLight, -2.5}}}}
	c.Hosts[0].Ports[0].Health, c.Hosts[0].Ports[0].Counters = &health, map[string]uint64{"symbol_error": 412, "link_downed": 0}
	c.Hosts[1].Ports[0].Health = &record.LinkHealth{}
	c.Topology.SwitchEnds = []record.SwitchEnd{{At: c.Topology.Links[0].Ends[0], Health: health}}
	c.Comparison = &record.Comparison{Counters: []record.CounterRise{{Port: c.Port(0, 0), Counter: "symbol_error", Rise: 400}}}
	for i, test := range c.Tests {
		if test.Client == c.Port(2, 0) && test.Gbps != nil {
			c.Tests[i].ClientCounters = map[string]uint64{"packet_seq_err": 7}
		}
	}
	away := record.Accuse(record.SeverityWarn, finding.Unreachable, []string{"spare9"}, "the host is away")
	away.Acknowledged = &record.Acknowledgement{Until: "2099-01-01"}
	c.Findings = append(c.Findings, away)
	rec := c.Concluded()
	status := reporttest.StatusOf(rec)
	status.Surveyed = new(rec.Run.Ref())
	return Metrics(rec, status)
}

func TestMetricsHaveCountersAndErrorRatesOnlyWhereTheyWereRead(t *testing.T) {
	const first = `{host="node01",device="mlx5_0",port="1"`
	text := everyMetric()
	reporttest.WantAll(t, text, "# TYPE rdmarun_port_errors_total counter", "rdmarun_port_errors_total"+first+`,counter="symbol_error"} 412`,
		"rdmarun_port_new_errors"+first+`,counter="symbol_error"} 400`, `rdmarun_port_test_events{host="node03",device="mlx5_0",port="1",counter="packet_seq_err"} 14`,
		"rdmarun_port_bit_error_ratio"+first+`,stage="raw"} 1e-09`, "rdmarun_port_bit_error_ratio"+first+`,stage="symbol"} 0`+"\n",
		"rdmarun_port_module_receive_power_dbm"+first+"} -2.5", `rdmarun_switch_port_module_temperature_celsius{switch="leaf1",switch_port="2"} 51`)
	reporttest.WantNone(t, text, `ratio{host="node02"`, `celsius{host="node02"`, `errors_total{host="node02"`)
}

func TestMetricsHaveTheSlowestCollectiveAndEachHostsBest(t *testing.T) {
	const pairs = `tool="all_reduce_perf",pattern="pair"} `
	reporttest.WantAll(t, everyMetric(), "collective_bus_bandwidth_bytes_per_second{"+pairs+"150000000000\n", "collective_threshold_bytes_per_second{"+pairs+"320000000000\n",
		`{host="node01",`+pairs+"380000000000\n", `{host="node02",`+pairs+"150000000000\n", `collective_tests{result="fail",`+pairs+"2\n")
}

func dashboardQueries() []string {
	var d dashboard
	reporttest.Must(0, json.Unmarshal([]byte(reporttest.Must(Dashboard())), &d))
	return lists.FlatMap(d.Panels, func(p panel) []string { return lists.Map(p.Targets, func(t target) string { return t.Expr }) })
}

func TestTheDashboardAndAlertsUseOnlyMetricsAndLabelsThatAreWritten(t *testing.T) {
	var rules struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	reporttest.Must(0, yaml.Unmarshal([]byte(AlertRules), &rules))
	queries := dashboardQueries()
	for _, rule := range rules.Groups[0].Rules {
		queries = append(queries, rule.Expr)
	}
	selector, label := regexp.MustCompile(`(rdmarun_\w+)(\{.*?\})?`), regexp.MustCompile(`(\w+)(?:=|!=|=~)"`)
	written := map[string][]string{}
	for _, sample := range selector.FindAllStringSubmatch(everyMetric(), -1) {
		written[sample[1]] = slices.Concat(written[sample[1]], []string{"instance"}, lists.Map(label.FindAllStringSubmatch(sample[2], -1), func(m []string) string { return m[1] }))
	}
	used := selector.FindAllStringSubmatch(strings.Join(queries, "\n"), -1)
	if len(used) < len(queries) {
		t.Fatalf("%d queries name %d metrics", len(queries), len(used))
	}
	for _, use := range used {
		if written[use[1]] == nil {
			t.Errorf("%s is not written", use[1])
		}
		for _, name := range label.FindAllStringSubmatch(use[2], -1) {
			if !slices.Contains(written[use[1]], name[1]) {
				t.Errorf("%s has no label %s", use[1], name[1])
			}
		}
	}
}
