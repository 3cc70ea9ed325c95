package slurm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

// clusterOf takes nodes as "name state reason", in one partition.
func clusterOf(t *testing.T, nodes ...string) *Cluster {
	t.Helper()
	var listing strings.Builder
	for _, node := range nodes {
		f := append(strings.SplitN(node, " ", 3), "none")
		fmt.Fprintf(&listing, "row|%[1]s|%[1]s|%[1]s|%s|(null)|main*|up|1-02:03:00|1-2|%s\n", f[0], f[1], f[2])
	}
	cluster, err := parseNodes(listing.String())
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func wantDecisions(t *testing.T, name string, decisions []decision, want string) {
	t.Helper()
	var lines []string
	for _, d := range decisions {
		if d.node != "" {
			d.Reason = "DO"
		}
		lines = append(lines, d.Host+" "+d.Reason)
	}
	if got := strings.Join(lines, "; "); !strings.HasPrefix(got, want) || want == "" && got != "" {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func fault(host string, code finding.Code, proof record.Proof) record.Finding {
	return record.Finding{Severity: record.SeverityFail, Code: code, Proof: proof, Hosts: []string{host}, Ports: []string{host + "/mlx5_0/1"}}
}

func acknowledged(f record.Finding) record.Finding {
	f.Severity, f.Acknowledged = record.SeverityInfo, &record.Acknowledgement{Severity: record.SeverityFail}
	return f
}

func TestOnlyProvenCulpritsAreDrained(t *testing.T) {
	cluster := clusterOf(t, "n1 idle", "n2 mixed", "n3 drained bad DIMM", "n4 reboot^ rdmarun: port_down on x/1: y (run 1), ticket 7")
	warning := fault("n1", "link_errors", "")
	warning.Severity = record.SeverityWarn
	type findings = []record.Finding
	for name, c := range map[string]struct {
		findings findings
		most     int
		want     string
	}{
		"local":        {findings{fault("n2", "port_down", ""), fault("n2", "pcie_degraded", "")}, 2, "n2 DO"},
		"one switch":   {findings{fault("n1", "low_bandwidth", record.ProofWithinSwitch)}, 2, "n1 DO"},
		"under a job":  {findings{fault("n2", "low_bandwidth", record.ProofWithinSwitch)}, 2, "n2 low_bandwidth was measured under allow_busy"},
		"any path":     {findings{fault("n1", "low_bandwidth", record.ProofRetest)}, 2, "n1 low_bandwidth was not confirmed"},
		"the fabric's": {findings{fault("n1", "no_subnet_manager", "")}, 2, "n1 no_subnet_manager rests neither"},
		"warning":      {findings{warning}, 2, ""},
		"acknowledged": {findings{acknowledged(fault("n1", "port_down", ""))}, 2, "n1 port_down is acknowledged"},
		"another's":    {findings{fault("n3", "port_down", "")}, 2, "n3 it is already drained in Slurm: bad DIMM"},
		"no node":      {findings{fault("store", "port_down", "")}, 2, "store no node of a Slurm"},
		"at the limit": {findings{fault("n1", "port_down", ""), fault("n2", "port_down", "")}, 3, "n1 DO; n2 DO"},
		"beyond it": {findings{fault("n1", "port_down", ""), fault("n2", "port_down", "")}, 2,
			"n1 2 to drain and 1 drained earlier are more than the limit of 2, so none was drained; n2 2 to"},
	} {
		wantDecisions(t, name, planDrains(&record.Record{Findings: c.findings}, cluster, map[string]bool{"n2": true}, c.most, ""), c.want)
	}
	for want, run := range map[string]record.Run{"n1 check": {CheckMode: true}, "n1 the run reached": {TimedOut: true}, "n1 an error": {Error: "x"}} {
		rec := &record.Record{Run: run, Findings: findings{fault("n1", "port_down", "")}}
		wantDecisions(t, want, planDrains(rec, cluster, nil, 9, whyPassive(rec, false)), want)
	}
}

func TestOnlyMendedNodesOfOursAreResumed(t *testing.T) {
	f := fault("n1", "port_down", "")
	f.Summary = "it said \"$(x)\" |\n\x1b[31m (run 0)" + strings.Repeat("é", 500)
	ours := drainReason("n1", []record.Finding{f}, "7")
	if strings.ContainsAny(ours, "\"|\n\x1b") || len([]rune(ours)) > 250 {
		t.Errorf("the reason is %q", ours)
	}
	f.Ports, f.Code = nil, "device_missing"
	ofHost := drainReason("n1", []record.Finding{f}, "7")
	row := func(port string, outcome record.Outcome, codes ...finding.Code) record.RecheckedPort {
		return record.RecheckedPort{Host: "n1", Port: "n1/" + port, Outcome: outcome, Before: record.Condition{Assessment: record.Assessment{Codes: codes}}}
	}
	mended := row("mlx5_0/1", record.OutcomeFixed, "port_down")
	type rows = []record.RecheckedPort
	for name, c := range map[string]struct {
		state    string
		rows     rows
		findings []record.Finding
		want     string
	}{
		"mended":         {"drained " + ours, rows{mended}, nil, "n1 DO"},
		"rebooting":      {"reboot^ " + ours, rows{mended}, nil, "n1 it is reboot^"},
		"in service":     {"idle", rows{mended}, nil, ""},
		"another's":      {"drained bad DIMM", rows{mended}, nil, "n1 the reason is not rdmarun's"},
		"added to":       {"drained " + ours + " and a fan", rows{mended}, nil, "n1 the reason is not rdmarun's"},
		"half measured":  {"drained " + ours, rows{mended, row("mlx5_1/1", record.OutcomeNotMeasured)}, nil, "n1 mlx5_1/1 is not measured"},
		"another report": {"drained " + ours, rows{row("mlx5_1/1", record.OutcomeFixed)}, nil, "n1 the fault on mlx5_0/1"},
		"a new fault":    {"drained " + ours, rows{mended}, []record.Finding{f}, "n1 it has the fault device_missing"},
		"acknowledged":   {"drained " + ours, rows{mended}, []record.Finding{acknowledged(fault("n1", "port_down", ""))}, "n1 it has the fault"},
		"whole host":     {"drained " + ofHost, rows{row("mlx5_0/1", record.OutcomeFixed, "device_missing")}, nil, "n1 DO"},
		"not that fault": {"drained " + ofHost, rows{mended}, nil, "n1 the fault on host"},
	} {
		rec := &record.Record{Recheck: &record.Recheck{Ports: c.rows}, Findings: c.findings}
		wantDecisions(t, name, planResumes(rec, clusterOf(t, "n1 "+c.state), ""), c.want)
	}
}

func TestOnlyAFullProofResumes(t *testing.T) {
	second := fault("n1", "port_down", "")
	second.Ports = []string{"n1/mlx5_1/1"}
	cluster := clusterOf(t, "n1 drained "+drainReason("n1", []record.Finding{fault("n1", "port_down", ""), second}, "7"))
	var bandwidth, latency []record.Test
	for _, port := range []string{"n1/mlx5_0/1", "n1/mlx5_1/1"} {
		bandwidth = append(bandwidth, record.Test{Client: port, Tool: "ib_write_bw", Metric: record.Bandwidth, Status: record.TestPass, MinGbps: new(179.0)})
		latency = append(latency, record.Test{Client: port, Tool: "ib_write_lat", Metric: record.Latency, Status: record.TestPass, LatencyUs: new(1.1)})
	}
	both, unproved := slices.Concat(bandwidth, latency), "n1 the fault on mlx5_0/1"
	for name, c := range map[string]struct {
		of, override, module string
		before               []finding.Code
		arguments            record.Values
		tests                []record.Test
		want                 string
	}{
		"its own report, with ports renamed": {of: "7", want: "n1 DO"},
		"a longer test":                      {of: "7", override: "rdma_perftest_duration=60", want: "n1 DO"},
		"a lowered threshold":                {of: "7", override: "rdma_perftest_min_gbps=1", want: "n1 it was not judged as before"},
		"the fault ignored":                  {of: "7", override: "rdma_check_ignore=port_down", want: "n1 it was not judged as before"},
		"the second of two repairs":          {before: []finding.Code{finding.PortDown}, tests: bandwidth, want: "n1 DO"},
		"a later night":                      {module: "rdma_check", tests: both, want: "n1 DO"},
		"a night without checks":             {module: "rdma_perftest", tests: both, want: unproved},
		"a night without bandwidth":          {module: "rdma_check", tests: latency, want: unproved},
		"a lenient night":                    {module: "rdma_check", arguments: record.Values{"ignore": []byte(`["port_down"]`)}, tests: both, want: unproved},
	} {
		rec := &record.Record{Tests: c.tests, Recheck: &record.Recheck{Of: record.RunRef{ID: c.of}, Overrides: strings.Fields(c.override)}}
		rec.Recheck.Ports = []record.RecheckedPort{{Host: "n1", Port: "n1/mlx5_1/1", Outcome: record.OutcomeHealthy, Before: record.Condition{Assessment: record.Assessment{Codes: c.before}}}}
		rec.Settings = []record.TaskSettings{{Module: c.module, Groups: []record.HostSettings{{Arguments: c.arguments}}}}
		rec.Results = rec.JudgePorts()
		wantDecisions(t, name, planResumes(rec, cluster, ""), c.want)
	}
}

func TestOnlyIdleNodesAreAskedFor(t *testing.T) {
	cluster := clusterOf(t, "n1 idle", "n2 idle", "n3 idle", "hidden mixed", "ours allocated", "shared allocated", "off idle~", "out drained x", "going draining x", "boot reboot^")
	if err := cluster.addJobs("row|7|ours,shared\nrow|8|shared\nrow|9|\n"); err != nil {
		t.Fatal(err)
	}
	r := rules{allocate: true, direct: true, held: []string{"7"}}
	refused, wanted := r.sort(strings.Fields("n1 n2 n3 hidden ours shared off out going store boot"), cluster)
	if diff := cmp.Diff(Refusals{
		"hidden": "it is mixed in Slurm", "shared": "it runs the Slurm job 8", "off": "it is idle and powered down in Slurm",
		"going": "it is draining in Slurm: x", "store": reasonUnknown, "boot": "it is reboot^ in Slurm",
	}, refused); diff != "" {
		t.Error(diff)
	}
	specs := r.jobSpecs(wanted, cluster, nil)
	got := strings.Join(Request{Minutes: 9999, Account: "a b", QOS: "q"}.command(specs[0]), " ")
	if want := "--time=1563 --partition=main --nodes=2 --nodelist=n1,n2 --account=a b --qos=q"; len(specs) != 2 || !strings.HasSuffix(got, want) {
		t.Errorf("%d jobs, the first by %s", len(specs), got)
	}
}

func TestAListingThatCannotBeReadIsAnError(t *testing.T) {
	for _, listing := range []string{"PARTITION AVAIL\n", "row|n1|n1\n"} {
		if _, err := parseNodes(listing); err == nil {
			t.Errorf("%q was accepted", listing)
		}
	}
}
