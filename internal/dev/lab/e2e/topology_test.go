//go:build lab

package e2e_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
)

// located lists the failures and warnings, each with its hosts and switch ports.
func located(report *record.Record) (lines []string) {
	for _, finding := range report.Findings {
		words := slices.Concat([]string{string(finding.Severity), string(finding.Code)}, finding.Hosts)
		for _, end := range finding.SwitchPorts {
			words = append(words, end.Switch+":"+end.SwitchPort)
		}
		if finding.Severity != record.SeverityInfo {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	slices.Sort(lines)
	return lines
}

func topologyPlay(t *testing.T, tasks string) string {
	t.Helper()
	return playbook(t, "- hosts: all\n  gather_facts: false\n  tasks:\n"+tasks)
}

func TestTopologyNamesSlowLinksAndMisplacedCables(t *testing.T) {
	wiring := lab.FatTree(2, 2, 2)
	for i, link := range wiring.Links {
		switch link.A {
		case lab.End{Node: "node3", Port: 1}, lab.End{Node: "leaf1", Port: 20}:
			wiring.Links[i].Lanes = 1
		case lab.End{Node: "node2", Port: 1}:
			wiring.Links[i].B = lab.End{Node: "leaf2", Port: 9}
		}
	}
	subnet := lab.StartSubnet(t, wiring)
	subnet.StartManager(t, subnet.Hosts[0])
	plan := writeFile(t, t.TempDir(), "plan.csv", "node[1-2],ibsim0,leaf1,[1-2]\nnode[3-4],ibsim0,leaf2,[1-2]\nleaf[1-2],19,spine1,[1-2]\n")
	site := topologyPlay(t, fmt.Sprintf("  - rdma_topology: {plan: %q}\n  - rdma_diagnostics: {dest: %q, include: routes}\n", plan, t.TempDir()))
	report := start(t, subnet.Cluster, site).finish(t, 3)
	wantEqual(t, "the findings", []string{
		"fail link_degraded node3 leaf2:1", "fail miscabled node2 leaf2:9", "fail switch_link leaf1:20 spine2:1",
	}, located(report))
	wantEqual(t, "the subnet", subnet.PortGUID("node1"), report.Topology.Subnets[0].ID)

	for member, want := range map[string]string{
		"node3/ibstat.txt": subnet.PortGUID("node3"), "node[23]/switch-routes-*": "Unicast lids",
		"node1/opensm.log": "Entering MASTER state",
	} {
		text, err := exec.Command("tar", "-xOzf", report.Diagnostics[0], "--wildcards", "*/hosts/"+member).CombinedOutput()
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q: %v\n%s", member, want, err, text)
		}
	}
}

func TestTopologyJudgesCountersAndManagers(t *testing.T) {
	subnet := lab.StartSubnet(t, lab.FatTree(1, 2, 1))
	first, second := subnet.Hosts[0], subnet.Hosts[1]
	subnet.StartManager(t, first)
	uplink := lab.End{Node: "leaf1", Port: 19}
	subnet.SetCounter(t, uplink, "SymbolErrorCounter", 4000)
	subnet.SetCounter(t, lab.End{Node: "leaf2", Port: 19}, "LinkDownedCounter", 255)
	look := topologyPlay(t, "  - rdma_topology: {watch: 0.5}\n")
	report := start(t, subnet.Cluster, look).finish(t, 0)
	wantEqual(t, "the findings on old counts", nil, located(report))
	wantEqual(t, "the remark", []string{"leaf2 port 19: LinkDownedCounter is saturated at 255"}, []string(report.Findings[0].Evidence))

	running := start(t, subnet.Cluster, topologyPlay(t, `  - rdma_topology: {watch: 0}
  - shell: touch /tmp/read; until [ -e /tmp/raised ]; do sleep 0.1; done
    run_once: true
  - rdma_topology: {errors_only: true}
`))
	running.await(t, "the first reading", func() bool { return first.MustRun(t, "ls /tmp/read 2>/dev/null || :") != "" })
	subnet.SetCounter(t, uplink, "SymbolErrorCounter", 4500)
	subnet.SetCounter(t, lab.End{Node: "leaf2", Port: 1}, "PortRcvErrors", 2)
	first.MustRun(t, "touch /tmp/raised")
	wantEqual(t, "the findings", []string{"fail switch_link leaf1:19 spine1:1", "warn link_errors node2 leaf2:1"}, located(running.finish(t, 3)))
	if counters := first.MustRun(t, "ibqueryerrors || :"); !strings.Contains(counters, "SymbolErrorCounter == 4500") {
		t.Errorf("the counter was cleared:\n%s", counters)
	}

	second.MustRun(t, "setsid opensm --sweep 1 >/dev/null 2>&1 </dev/null & echo $! >/tmp/standby")
	awaitManager := func(state string) {
		lab.Eventually(t, patience, "a manager in the state "+state, func() bool {
			return strings.Contains(first.MustRun(t, "sminfo -D 0,1,19,2,1 2>&1 || :"), state)
		})
	}
	awaitManager("SMINFO_STANDBY")
	lab.Eventually(t, patience, "the master to list the standby", func() bool { return strings.Count(first.MustRun(t, "saquery -s"), "EndPortLid") == 2 })
	report = start(t, subnet.Cluster, look).finish(t, 0)
	wantEqual(t, "the number of managers", 2, len(report.Topology.Subnets[0].Managers))

	second.MustRun(t, `pid=$(cat /tmp/standby); kill $pid; while kill -0 $pid 2>/dev/null; do sleep 0.1; done
			printf 'ignore_other_sm TRUE\n' >/tmp/rival.conf; setsid opensm -F /tmp/rival.conf >/dev/null 2>&1 </dev/null &`)
	awaitManager("SMINFO_MASTER")
	wantEqual(t, "the findings", []string{"fail subnet_manager_conflict"}, located(start(t, subnet.Cluster, look).finish(t, 3)))
}
