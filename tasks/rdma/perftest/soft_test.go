package perftest

import (
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/record"
)

func TestSoftPortsAreHeldToAnEarlierRunsReferences(t *testing.T) {
	t.Parallel()
	fixtures := roceHosts(t, 2)
	for _, f := range fixtures {
		f.write("sys/class/infiniband/mlx5_0", "node_desc", "rxe")
	}
	first := runPerftest(t, fixtures, "duration: 1")
	if len(first.References) != 2 {
		t.Fatalf("references: %v", first.References)
	}
	// Two hosts that are equally slow have only each other to go by.
	for _, f := range fixtures {
		f.write("", "client.sh", "figure=40.00")
	}
	again := task{arguments: "duration: 1", fleet: module.Fleet{References: first.References}}.run(t.Context(), t, hostsOf(fixtures))
	if tests := again.Update.Tests; len(tests) == 0 || tests[0].Status != record.TestFail {
		t.Errorf("got %+v", tests)
	}
}
