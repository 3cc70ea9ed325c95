//go:build lab

package export

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

// promtool runs it in a folder that has the alert rules, and input both as a file and as its standard input.
func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		lab.Require(t, fmt.Errorf("%w: promtool is missing (.ci/packages installs it)", lab.ErrUnavailable))
	}
	check := exec.Command("promtool", args...)
	check.Dir, check.Stdin = t.TempDir(), strings.NewReader(input)
	for name, text := range map[string]string{"alerts.yaml": AlertRules, "input.yaml": input} {
		reporttest.Must(0, os.WriteFile(filepath.Join(check.Dir, name), []byte(text), 0o600))
	}
	if output, err := check.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	for name, rec := range map[string]*record.Record{"faulty": reporttest.EveryResult(), "hostile": reporttest.HostileRecord(), "empty": {},
		"hostile links": reporttest.HostileLinks()} {
		t.Run(name, func(t *testing.T) { promtool(t, exported(rec, "prom"), "check", "metrics") })
	}
	promtool(t, everyMetric(), "check", "metrics")
}

// ruleTest begins a test for promtool in which the metrics are scraped for two days, and the run began at time 0.
func ruleTest(metrics string) string {
	text := "rule_files: [alerts.yaml]\nevaluation_interval: 1h\ntests:\n- interval: 1h\n  input_series:\n"
	for line := range strings.Lines(metrics) {
		if cut := strings.LastIndexByte(line, ' '); line[0] != '#' {
			series, number := line[:cut], strings.TrimSpace(line[cut:])
			name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
			if strings.HasSuffix(name, "_timestamp_seconds") {
				number = "1"
			}
			text += fmt.Sprintf("  - {series: %q, values: %q}\n", name+`{instance="head",`+labels+"}", number+"+0x48")
		}
	}
	return text + "  promql_expr_test:\n"
}

func wantNumber(expr string, hours, number int) string {
	return fmt.Sprintf("  - {expr: %q, eval_time: %dh, exp_samples: [{labels: '{}', value: %d}]}\n", expr+" or vector(0)", hours, number)
}

func TestPromtoolFindsAnAnswerToEveryQueryOfTheDashboard(t *testing.T) {
	test := ruleTest(everyMetric())
	for _, query := range dashboardQueries() {
		test += wantNumber("group("+strings.NewReplacer("$instance", "head", "$host", ".*").Replace(query)+")", 1, 1)
	}
	promtool(t, test, "test", "rules", "input.yaml")
}

func TestPromtoolFiresEachAlertOnlyWhenItShould(t *testing.T) {
	promtool(t, "", "check", "rules", "--lint-fatal", "alerts.yaml")
	latest := func(c *reporttest.Cluster, findings ...record.Finding) string {
		c.Findings = append(c.Findings, findings...)
		status := reporttest.StatusOf(c.Concluded())
		status.Surveyed = new(c.Run.Ref())
		return Metrics(&c.Record, status)
	}
	four := func() *reporttest.Cluster { return reporttest.NewCluster(4, 1).Described() }
	known := four().Slow(1, 0)
	known.Findings[0].Severity, known.Findings[0].Acknowledged = record.SeverityWarn, &record.Acknowledgement{Severity: record.SeverityFail, Until: "2999-01-01"}
	for name, c := range map[string]struct {
		metrics string
		hours   int
		firing  []string
	}{
		"healthy":      {latest(four()), 25, nil},
		"acknowledged": {latest(known), 1, nil},
		"overdue":      {latest(four()), 27, []string{`"RdmaValidationOverdue"`}},
		"no metrics":   {"up 1\n", 2, []string{`"RdmaMetricsMissing"`}},
		"port":         {latest(four().Slow(1, 0)), 1, []string{`"RdmaPortFault", host="node02", switch="r0-leaf1", switch_port="2"`}},
		"host":         {latest(four(), record.Accuse(record.SeverityFail, "no_driver", []string{"node03"}, "")), 1, []string{`"RdmaHostFault", host="node03"`}},
		"link":         {latest(reporttest.BadLinks()), 1, []string{`"RdmaLinkFault", switch="leaf1", to_switch="spine1"`}},
		"no culprit":   {latest(reporttest.SlowAtOneSize()), 1, []string{`"RdmaFabricFault", code="inconclusive"`}},
		"unreachable":  {latest(four().Troubled()), 1, []string{`"RdmaHostNotTested", host="spare1"`, `"RdmaWarning", code="firmware_mismatch"`, `"RdmaValidationIncomplete"`}},
	} {
		test := ruleTest(c.metrics) + wantNumber(`count(ALERTS{alertstate="firing"})`, c.hours, len(c.firing))
		for _, alert := range c.firing {
			test += wantNumber("count(ALERTS{alertname="+alert+"})", c.hours, 1)
		}
		t.Run(name, func(t *testing.T) { promtool(t, test, "test", "rules", "input.yaml") })
	}
}
