package topology

import (
	"testing"

	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/inventory"
)

func TestEachSimulatedFabricIsMapped(t *testing.T) {
	t.Parallel()
	apart := hardware.HDR()
	apart.Fabric = 1
	cluster := simtest.Start(t, sim.Options{
		Unconfined: true,
		Hosts:      hardware.Alike(hardware.HostsPerRack+1, hardware.HDR(), apart, hardware.RoCE100()),
		Faults:     []hardware.Fault{{Kind: hardware.SlowLink, At: "node03/mlx5_1/1"}, {Kind: hardware.PortDown, At: "node01/mlx5_0/1"}},
	})
	listed, problems := inventory.Read(inventory.Origin{Sources: []string{cluster.Inventory()}})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	var nodes []*node
	for _, name := range listed.Hosts() {
		nodes = append(nodes, &node{Host: moduletest.HostAt(t, name, cluster.Target(cluster.Host(name)))})
		nodes[len(nodes)-1].Variables = moduletest.Variables(listed.Variables(name))
	}
	result := runTopology(t, nodes, "")
	expect(t, result, "fail link_degraded node03", "4X EDR where similar links have 4X HDR",
		"{node02/mlx5_0/1 leaf1 2}", "{node17/mlx5_1/1 leaf2-f1 1}", "{node16/mlx5_2/1 roce-leaf1 swp16}", "leaf1-f1 master")
	if found := result.Update.Topology; len(found.Subnets) != 2 || len(found.Links) != 8 || len(found.Attachments) != 50 {
		t.Errorf("found %+v", found)
	}
}
