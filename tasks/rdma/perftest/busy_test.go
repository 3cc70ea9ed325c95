package perftest

import (
	"slices"
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/tasks/host/traffic"
	"rdmarun/tasks/host/validation"
)

func TestAHostWithAJobIsLeftAloneUnlessAllowed(t *testing.T) {
	t.Parallel()
	fixtures := roceHosts(t, 3)
	fixtures[2].write("proc/77", "comm", "slurmstepd", "cmdline", "slurmstepd: [12.0]")
	fabric := runPerftest(t, fixtures, "{}").Update
	expect(t, fabric, "untested n3; short")
	contains(t, fabric.Untested, "it runs the Slurm job 12")
	if fabric = runPerftest(t, fixtures, "allow_busy: true").Update; len(fabric.Untested) > 0 {
		t.Errorf("untested: %v", fabric.Untested)
	}
}

func TestAJobThatBeginsVoidsItsHostsTests(t *testing.T) {
	t.Parallel()
	fixtures := roceHosts(t, 3)
	fixtures[2].write("proc/76", "comm", "slurmd")
	r := &runner{hosts: map[string]*host{}, wait: defaultTimeouts()}
	r.wait.answer = r.wait.exit
	for _, f := range fixtures {
		r.hosts[f.Name] = &host{Member: validation.Member[Arguments]{Member: module.Member[Arguments]{Host: f.Host}}, Guard: traffic.Guard{On: f.Host}}
		if err := traffic.Admit(t.Context(), nil, []*traffic.Guard{&r.hosts[f.Name].Guard}); err != nil {
			t.Fatal(err)
		}
	}
	fixtures[2].write("proc/77", "comm", "slurmstepd", "cmdline", "slurmstepd: [12.0]")
	with := func(server string) perftest.Measurement {
		return perftest.Measurement{Pair: perftest.Pair{Client: &rdma.Port{Host: "n1"}, Server: &rdma.Port{Host: server}}}
	}
	outcomes := []perftest.Measurement{with("n2"), with("n3")}
	r.yieldToJobs(t.Context(), outcomes)
	if !slices.Equal([]bool{outcomes[0].Void, outcomes[1].Void}, []bool{false, true}) || r.hosts["n3"].whyOut() == "" {
		t.Errorf("the outcomes are %+v", outcomes)
	}
}
