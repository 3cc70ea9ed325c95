package perftest

import (
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
)

func TestSoftPortsAreHeldToAnEarlierRunsReferences(t *testing.T) {
	t.Parallel()
	fixtures := roceHosts(t, 2)
	for _, f := range fixtures {
		f.write("sys/class/infiniband/mlx5_0", "node_desc", "rxe")
	}
	references := runPerftest(t, fixtures, "duration: 1").Update.Settings[0].ReferenceGbps
	if len(references) != 2 {
		t.Fatalf("references: %v", references)
	}
	// Two hosts that are equally slow have only each other to go by.
	for _, f := range fixtures {
		f.write("", "client.sh", "figure=40.00")
	}
	args, _ := module.Decode[Arguments](Name, moduletest.YAML(t, "duration: 1"))
	args.ReferenceGbps = references
	members := lists.Map(hostsOf(fixtures), func(h *module.Host) validation.Member[Arguments] {
		return validation.Member[Arguments]{Member: module.Member[Arguments]{Host: h, Args: args}}
	})
	again, err := Run(t.Context(), module.Fleet{Known: &record.Record{}, Progress: moduletest.Silent{}}, members)
	if tests := again.Update.Tests; err != nil || len(tests) == 0 || tests[0].Status != record.TestFail {
		t.Errorf("got %+v, %v", tests, err)
	}
}
