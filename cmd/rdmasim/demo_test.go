package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
)

func demoArgs(t *testing.T, rdmarun string) []string {
	t.Helper()
	playbook, err := filepath.Abs("../../" + examplePlaybook)
	must(t, err)
	return []string{"demo", "--rdmarun", rdmarun, "--playbook", playbook}
}

// demoReport is read apart from the demo's own judgement.
type demoReport struct {
	Run   struct{ Kind, Status string }
	Hosts []struct {
		Name, Status string
		Changed      int
		Ports        []record.Port
	}
	Findings []record.Finding
}

func runDemo(t *testing.T, d desk, cmd *exec.Cmd) (string, demoReport) {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "THE HARDWARE IS SIMULATED") {
		t.Fatalf("%v\n%s", err, output)
	}
	if left := d.contents(); left != "work/reports" {
		t.Errorf("left behind: %s", left)
	}
	var report demoReport
	text, err := os.ReadFile(filepath.Join(d.work, "reports/latest/report.json"))
	must(t, err)
	must(t, json.Unmarshal(text, &report))
	var named []string
	for _, finding := range report.Findings {
		if finding.Severity != record.SeverityInfo {
			named = append(named, finding.Ports...)
		}
	}
	if slices.Sort(named); len(report.Hosts) != 8 || report.Run.Status != "fail" ||
		strings.Join(named, " ") != "node02/mlx5_0/1 node04/mlx5_4/1 node05/mlx5_6/1 node07/mlx5_10/1" {
		t.Errorf("report: %+v", report)
	}
	return string(output), report
}

func wantHosts(t *testing.T, report demoReport, changed int, firmware string) {
	t.Helper()
	for _, host := range report.Hosts {
		if host.Status != "ok" || host.Changed != changed || len(host.Ports) != 12 || host.Ports[1].Firmware != firmware {
			t.Errorf("want %d changes and firmware %s, got %+v", changed, firmware, host)
		}
	}
}

func TestDemo(t *testing.T) {
	rdmarun := filepath.Join(t.TempDir(), "rdmarun")
	// Without debugging information it links in half the time.
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", rdmarun, "../rdmarun").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Run("brings hosts up and finds the faults", func(t *testing.T) { demoBringsHostsUp(t, rdmarun) })
	t.Run("validates where namespaces are forbidden", func(t *testing.T) { demoWithoutNamespaces(t, rdmarun) })
	for _, model := range hardware.Models() {
		t.Run("a sound "+model.Name+" passes", func(t *testing.T) { soundMachinePasses(t, rdmarun, model) })
	}
}

func demoBringsHostsUp(t *testing.T, rdmarun string) { //nolint:thelper // it is the test's body
	t.Parallel()
	must(t, simtest.Start(t, sim.Options{Hosts: hardware.Alike(1)}).Close())
	d := newDesk(t)
	output, report := runDemo(t, d, d.command(d.rdmasim, demoArgs(t, rdmarun)...))
	wantHosts(t, report, 2, "28.43.1014")

	_, printed, _ := strings.Cut(output, "the second passes:\n\n")
	var statuses []int
	var said []byte
	for line := range strings.Lines(printed) {
		cmd := d.command("/bin/sh", "-c", line)
		text, _ := cmd.CombinedOutput()
		statuses, said = append(statuses, cmd.ProcessState.ExitCode()), append(said, text...)
	}
	if !slices.Equal(statuses, []int{0, 3, 0, 0, 0}) || !strings.Contains(string(said), "4 ports fixed") {
		t.Errorf("the printed commands exited %v:\n%s%s", statuses, printed, said)
	}
}

func demoWithoutNamespaces(t *testing.T, rdmarun string) { //nolint:thelper // it is the test's body
	t.Parallel()
	d := newDesk(t)
	output, report := runDemo(t, d, withoutNamespaces(t, d, demoArgs(t, rdmarun)...))
	if !strings.Contains(output, "user namespace") || report.Run.Kind != "validate" {
		t.Errorf("a run of kind %q, and no reason for it:\n%s", report.Run.Kind, output)
	}
	wantHosts(t, report, 0, hardware.NDR().Firmware)
}

func TestDemoFailsUnlessRdmarunReportsTheFault(t *testing.T) {
	for script, want := range map[string]string{"exit 0": "rdmarun exited 0", "exit 3": "report.json"} {
		d := newDesk(t)
		impostor := filepath.Join(t.TempDir(), "rdmarun")
		must(t, os.WriteFile(impostor, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
		output, err := d.command(d.rdmasim, demoArgs(t, impostor)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: got %v\n%s", script, err, output)
		}
	}
}

func TestOnlyTheExactCulpritsPass(t *testing.T) {
	for name, spoil := range map[string]func(*outcome){
		"passes":          func(*outcome) {},
		"an old report":   func(o *outcome) { o.Run.ID = "old" },
		"a port left out": func(o *outcome) { o.Counts.Measured-- },
		"a fault missed":  func(o *outcome) { o.Findings = o.Findings[1:] },
		"one found twice": func(o *outcome) { o.Findings = append(o.Findings, o.Findings[0]) },
		"only a warning":  func(o *outcome) { o.Findings[0].Severity = record.SeverityWarn },
		"another cause":   func(o *outcome) { o.Findings[0].Code = "low_bandwidth" },
		"the partner too": func(o *outcome) { o.Findings[0].Ports = append(o.Findings[0].Ports, "node03/mlx5_0/1") },
	} {
		var report, earlier outcome
		report.Run.ID, report.Counts.Measured, earlier.Run.ID = "new", demoPorts-1, "old"
		for _, p := range plants() {
			report.Findings = append(report.Findings, record.Finding{Severity: record.SeverityFail, Code: p.code, Hosts: []string{p.At[:6]}, Ports: []string{p.At}})
		}
		spoil(&report)
		if err := checkReport(report, earlier); (err == nil) != (name == "passes") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
