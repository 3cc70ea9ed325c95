package check

import (
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/inventory"
	"rdmarun/transport"
)

// rig is a simulated cluster. It needs no namespaces, as the checks change nothing.
type rig struct {
	*sim.Cluster
	t         *testing.T
	hosts     []*module.Host
	variables map[string]*value.Dict
	absent    []module.Absent
	known     *record.Record
}

func newRig(t *testing.T, machines []hardware.Host, faults ...hardware.Fault) *rig {
	t.Helper()
	r := &rig{t: t, variables: map[string]*value.Dict{}}
	r.Cluster = simtest.Start(t, sim.Options{Hosts: machines, Faults: faults, Unconfined: true})
	inv, problems := inventory.Read(inventory.Origin{Sources: []string{r.Inventory()}})
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	for _, name := range inv.Hosts() {
		host := moduletest.HostAt(t, name, r.Target(r.Host(name)))
		r.variables[name] = inv.Variables(name).Clone()
		r.variables[name].Set("rdma_work_dir", r.Host(name).Root()+"/srv")
		host.Variables, host.CheckMode = moduletest.Variables(r.variables[name]), true
		r.hosts = append(r.hosts, host)
	}
	return r
}

func (r *rig) check(arguments string) module.FleetResult {
	r.t.Helper()
	mod := Module()
	var calls []module.Call
	for _, host := range r.hosts {
		call, err := mod.Bind(host, moduletest.YAML(r.t, arguments))
		if err != nil {
			r.t.Fatal(err)
		}
		calls = append(calls, call)
	}
	return mod.RunFleet(r.t.Context(), module.Fleet{Absent: r.absent, Known: r.known, Progress: moduletest.Silent{}}, calls)
}

// sh runs a script in the folder that holds a host's files.
func (r *rig) sh(host, script string) {
	r.t.Helper()
	simtest.Run(r.t, r.Host(host), "set -e; cd "+transport.Quote(r.Host(host).Root())+"\n"+script)
}

// expect compares the findings and the unchecked hosts with want. It passes over
// memlock, which the hosts inherit from the machine that runs the test.
func expect(t *testing.T, result module.FleetResult, want string) {
	t.Helper()
	var lines []string
	for _, f := range result.Update.Findings {
		if f.Code == "memlock_low" {
			continue
		}
		culprits := f.Ports
		if len(culprits) == 0 {
			culprits = f.Hosts
		}
		lines = append(lines, strings.Join(slices.Concat([]string{string(f.Severity), string(f.Code)}, culprits), " "))
		t.Logf("%s\n\t%s\n\t%s", f.Summary, strings.Join(f.Evidence, "\n\t"), f.Fix)
		if f.Fix == "" || len(f.Evidence) == 0 && f.Severity != record.SeverityInfo {
			t.Errorf("%s lacks its evidence or its fix", f.Code)
		}
	}
	for _, u := range result.Update.Untested {
		lines = append(lines, "unchecked "+u.Host)
	}
	if got := strings.Join(lines, "; "); got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if short := result.Update.CoverageShort; short != strings.Contains(want, "unchecked") {
		t.Errorf("short coverage is %t", short)
	}
}

func mentions(t *testing.T, result module.FleetResult, code, want string) {
	t.Helper()
	for _, f := range result.Update.Findings {
		if string(f.Code) == code && strings.Contains(f.Summary+strings.Join(f.Evidence, "\n")+f.Fix, want) {
			return
		}
	}
	t.Errorf("no %s says %q", code, want)
}
