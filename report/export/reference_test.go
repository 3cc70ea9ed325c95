package export

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/lists"
	"rdmarun/report/reporttest"
)

var update = flag.Bool("update", false, "rewrite docs/metrics.md")

const referenceHead = "# Metrics\n\n<!-- Generated from the exporter's output by `make generate`. -->\n\n" +
	"`rdmarun report REPORT --format prom` writes these, in bytes and seconds; the [nightly guide](nightly.md#grafana-and-prometheus) sets them up.\n" +
	"A metric appears only where it applies, and never as a zero for what could not be read. A link's traffic leaves by `switch` and `switch_port`.\n\n" +
	"The metrics of a folder's latest run describe the cluster: `rdmarun_findings`, `rdmarun_finding_active` and the results of ports and links\n" +
	"include what other runs left open. Only then are `rdmarun_open_faults` and `rdmarun_cluster_*` written.\n\n" +
	"| Metric | Type | Labels | Holds |\n|---|---|---|---|\n"

// rareMetrics has those that everyMetric lacks.
func rareMetrics() string {
	rec := reporttest.NewCluster(2, 1).Concluded()
	rec.Counts.LeftOut, rec.Counts.LinksUnknown, rec.Counts.Samples = 1, true, 1
	return Metrics(rec, nil)
}

func TestTheReferenceHasEveryMetric(t *testing.T) {
	text := everyMetric() + rareMetrics()
	var names []string
	page := referenceHead
	for _, metric := range regexp.MustCompile(`(?m)^# HELP (\w+) (.*)\n# TYPE \w+ (\w+)\n(.*)`).FindAllStringSubmatch(text, -1) {
		if !slices.Contains(names, metric[1]) {
			labels := lists.Map(regexp.MustCompile(`(\w+)="`).FindAllStringSubmatch(metric[4], -1), func(label []string) string { return "`" + label[1] + "`" })
			page += fmt.Sprintf("| `%s` | %s | %s | %s |\n", metric[1], metric[3], strings.Join(labels, " "), metric[2])
			names = append(names, metric[1])
		}
	}
	for _, file := range reporttest.Must(filepath.Glob("*.go")) {
		for _, declared := range regexp.MustCompile(`"([a-z]\w+)", "[A-Z1][^"]* [^"]*\."`).FindAllSubmatch(reporttest.Must(os.ReadFile(file)), -1) {
			if name := "rdmarun_" + string(declared[1]); !slices.Contains(names, name) && !strings.HasSuffix(file, "_test.go") {
				t.Errorf("%s: no run of this test has %s", file, name)
			}
		}
	}
	const path = "../../docs/metrics.md"
	if *update {
		reporttest.Must(0, os.WriteFile(path, []byte(page), 0o600))
	}
	written, err := os.ReadFile(path)
	if diff := cmp.Diff(page, string(written)); diff != "" {
		t.Errorf("%s is out of date (%v): make generate\n%s", path, err, diff)
	}
}
