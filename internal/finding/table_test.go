package finding

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/lists"
)

var update = flag.Bool("update", false, "rewrite docs/findings.md")

const introduction = `# Findings

Every code that a report can hold. Only a failure fails a run, and only what breaks or clearly slows the fabric is one.
A finding names its culprits, never the partners they were tested with, and may have a more exact fix than the one here.
After a repair, [recheck](history.md#recheck); to live with a fault for a while, [acknowledge](history.md#acknowledgements) it.

The rules behind them are in [How ports are validated](validation.md), [Links and switches](links.md) and [Baselines](history.md).
'expect' is the variable 'rdma_check_expect', and a port's peers are the ports of the same kind on other hosts.

Under each code stand the modules that find it. The 'ignore' of 'rdma_check' and of 'rdma_topology' takes their own codes.
"Explains" marks one that takes failed tests as its evidence and [becomes a failure](validation.md#blame); of several, the first on this page does.
"Drains" marks one whose failure [drains the node](slurm.md) without a retest.
`

var topicNotes = map[Topic]string{
	roce:     "A port that differs in several of PFC, trust, ToS, ECN and the RoCE version has one finding, under the first code.",
	tests:    "These appear where no finding above explains a test.",
	unknowns: "None of these is a fault, and none means that a port is healthy.",
}

func manual() string {
	var page strings.Builder
	page.WriteString(strings.NewReplacer("port's", "port's", "'", "`").Replace(introduction))
	for _, kinds := range lists.GroupBy(table, func(k *Kind) Topic { return k.Topic }) {
		fmt.Fprintf(&page, "\n## %s\n\n", kinds[0].Topic)
		if note := topicNotes[kinds[0].Topic]; note != "" {
			page.WriteString(note + "\n\n")
		}
		page.WriteString("| Code | Meaning | Fix |\n|---|---|---|\n")
		for _, k := range kinds {
			var traits, meanings []string
			add := func(to *[]string, applies bool, text string) {
				if applies {
					*to = append(*to, text)
				}
			}
			add(&traits, k.From&Check != 0, "check")
			add(&traits, k.From&Topology != 0, "topology")
			add(&traits, k.From&Test != 0, "perftest")
			add(&traits, k.Explains != 0, "explains")
			add(&traits, k.Drains, "drains")
			add(&meanings, k.Fail != "", "**fail:** "+k.Fail+".")
			add(&meanings, k.Warn != "", "**warn:** "+k.Warn+".")
			add(&meanings, k.Info != "", "**info:** "+k.Info+".")
			code := strings.TrimSuffix(fmt.Sprintf("`%s`<br>%s", k.Code, strings.Join(traits, ", ")), "<br>")
			fmt.Fprintf(&page, "| %s | %s | %s |\n", code, strings.Join(meanings, "<br>"), k.Fix)
		}
	}
	return page.String()
}

func TestTheManualIsDrawnFromTheTable(t *testing.T) {
	const path = "../../docs/findings.md"
	if *update {
		if err := os.WriteFile(path, []byte(manual()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(path)
	if diff := cmp.Diff(manual(), string(written)); diff != "" {
		t.Errorf("%s is out of date (%v): make generate\n%s", path, err, diff)
	}
}

func TestEveryRowIsWhole(t *testing.T) {
	for _, k := range table {
		if k.Code.Kind() != k || k.Title == "" || k.Topic == "" || k.From == 0 || k.Fix == "" || k.Fail+k.Warn+k.Info == "" || k.Drains && k.Fail == "" {
			t.Errorf("%s stands twice, or lacks a topic, a source, a fix or a meaning", k.Code)
		}
	}
}

// The codes are promised to every later release.
func TestTheReleasedCodesStay(t *testing.T) {
	for code := range strings.FieldsSeq(`acknowledgement_expired acknowledgement_unused acs_enabled comparison congestion counter_saturated cpu_governor device_missing
		driver_mismatch ecn_mismatch firmware_mismatch firmware_pending_reset gid_mismatch gid_missing high_latency ignored incast
		inconclusive iommu_enabled link_degraded link_errors link_limited low_bandwidth memlock_low miscabled mtu_low mtu_mismatch
		no_subnet_manager not_checked not_judged numa_mismatch numa_unknown pcie_degraded pcie_limited peer_memory_missing
		perftest_mismatch perftest_missing pfc_mismatch plan_unchecked port_down regression roce_mode_mismatch subnet_manager_conflict
		switch_counters_unknown switch_link test_error topology_unknown tos_lossy tos_mismatch trust_mismatch`) {
		if _, err := Parse(code, AnySource); err != nil {
			t.Errorf("%s: %v", code, err)
		}
	}
}
