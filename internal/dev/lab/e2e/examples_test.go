//go:build lab

package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/dev/exampletest"
	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
)

// examples returns the way to run one of docs/examples, which must succeed.
func examples(t *testing.T, cluster *lab.Cluster, groups exampletest.Groups) func(name, flags string) *record.Record {
	t.Helper()
	folder := exampletest.Copy(t, "../../../../docs/examples", groups)
	return func(name, flags string) *record.Record {
		t.Helper()
		args := []string{filepath.Join(folder, name), "-i", filepath.Join(folder, "hosts.yaml"), "-u", lab.SudoUser}
		return start(t, cluster, append(args, strings.Fields(flags)...)...).finish(t, 0)
	}
}

func wantChanged(t *testing.T, report *record.Record, tasks ...string) {
	t.Helper()
	for _, host := range report.Hosts {
		wantEqual(t, "what changed "+host.Name, tasks, changedTasks(report, host.Name))
	}
}

func TestExamplesTakeBareGuestsToAPassingTest(t *testing.T) {
	// Only one lab runs at a time.
	closeGuests()
	fabric, err := lab.Boot(t.Context(), lab.Bare(), 2, t.Output())
	lab.Require(t, err)
	t.Cleanup(fabric.Close)
	lab.Require(t, fabric.Shape(t.Context(), megabits))
	for _, guest := range fabric.Guests {
		wantEqual(t, "RDMA on a bare guest", "", guest.MustRun(t, "dpkg-query -W | grep -E 'rdma|verbs|perftest' || :; ls /sys/class/infiniband 2>/dev/null || :"))
	}
	apply := examples(t, fabric.Cluster, exampletest.Groups{
		"roce":       "{node1: &soft {soft_roce: true, roce_interface: eth1, roce_subnet: 198.19.0.0/24, rdma_perftest_min_gbps: 0.002}, node2: *soft}",
		"inbox":      "{node1: {inbox_modules: [mlx4_ib]}}",
		"infiniband": "{node2: {}}",
	})

	report := apply("roce.yaml", "")
	wantChanged(t, report, "Install the packages and load the driver", "Tune the host", "Address the interface")
	senders := map[string]bool{}
	for _, test := range report.Tests {
		senders[test.Client] = test.Tool == "ib_write_bw" && test.Gbps != nil && *test.Gbps >= 0.002
	}
	wantEqual(t, "the ports that sent", map[string]bool{"node1/rxe0/1": true, "node2/rxe0/1": true}, senders)
	wantChanged(t, apply("roce.yaml", ""))

	// Of the InfiniBand examples, a guest can take the driver and the tuning.
	wantChanged(t, apply("inbox.yaml", "-t driver,tune"), "Install the packages and load the driver")
	wantEqual(t, "mlx4_ib", "live\n", fabric.Guests[0].MustRun(t, "cat /sys/module/mlx4_ib/initstate"))
	wantChanged(t, apply("inbox.yaml", "-t driver,tune"))
	wantChanged(t, apply("infiniband.yaml", "-t tune"))
}

func TestExamplesElectAPrimaryAndAStandby(t *testing.T) {
	for _, group := range []string{"infiniband", "inbox"} {
		t.Run(group, func(t *testing.T) {
			subnet := lab.StartSubnet(t, lab.FatTree(1, 1, 3))
			apply := examples(t, subnet.Cluster, exampletest.Groups{
				group: "{node1: {}, node2: {}, node3: {}}", "managers": "{node1: {opensm_priority: 1}, node2: {opensm_priority: 15}}",
			})
			report := apply(group+".yaml", "-t opensm")
			managers := []string{"Run a primary and a standby subnet manager"}
			wantEqual(t, "the changes", [][]string{managers, managers, nil},
				[][]string{changedTasks(report, "node1"), changedTasks(report, "node2"), changedTasks(report, "node3")})
			if master := subnet.Hosts[2].MustRun(t, "sminfo"); !strings.Contains(master, "priority 15 state 3 SMINFO_MASTER") {
				t.Errorf("the master is %s", master)
			}
			wantChanged(t, apply(group+".yaml", "-t opensm"))
		})
	}
}
