// Package facts is rdma_facts, and reads a host's cards and ports for the modules that judge them.
package facts

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed facts.sh
var factsScript string

// Timeout allows for a card whose firmware is slow to answer.
const Timeout = 2 * time.Minute

func Module() *module.Module {
	return module.New(module.Info{
		Name:    "rdma_facts",
		Summary: "Find the RDMA ports of a host.",
		Details: "Reads sysfs in one round trip, for any vendor and any device name, and changes nothing. " +
			"The fact rdma has devices (their names) and ports, each with id, device, port, state, physical_state, link_layer, " +
			"rate_gbps, ceiling_gbps, firmware, psid, model, soft, virtual, pci_address, pcie, numa_node, netdev, mtu, lid, " +
			"addresses, gids and problems. What cannot be read is null.\n\n" +
			"The variable rdma_sysroot prefixes the paths below /sys and /proc.",
		Example: "- rdma_facts:\n- debug:\n    msg: \"{{ ansible_facts.rdma.ports | map(attribute='id') | list }}\"\n",
	}, func(ctx context.Context, host *module.Host, _ struct{}) (module.Plan, error) {
		facts, err := gather(ctx, host)
		if err != nil {
			return module.Plan{}, err
		}
		var learnt record.Update
		facts.Enter(&learnt)
		return module.Plan{Result: module.Result{
			Facts:    value.NewDict("rdma", factValue(facts)),
			Warnings: unreadable(facts),
			Update:   learnt,
		}}, nil
	})
}

func gather(ctx context.Context, host *module.Host) (*rdma.Host, error) {
	output, err := runFacts(ctx, host, "")
	if err != nil {
		return nil, err
	}
	return rdma.ParseHost(host.Name, output)
}

// Inspect reads a host's ports and its fabric labels. In the same round trip it
// runs more, which may use the functions of facts.sh, and returns all the output.
func Inspect(ctx context.Context, host *module.Host, more string) (candidate rdma.Candidate, output string, err error) {
	if candidate.Labels, err = fabricLabels(host); err != nil {
		return candidate, "", err
	}
	if output, err = runFacts(ctx, host, more); err != nil {
		return candidate, "", err
	}
	candidate.Host, err = rdma.ParseHost(host.Name, output)
	return candidate, output, err
}

func runFacts(ctx context.Context, host *module.Host, more string) (string, error) {
	root, err := host.Sysroot()
	if err != nil {
		return "", err
	}
	text := script.SystemPath + script.Assign("root", root) + script.Assign("tools", strings.Join(tool.Tools(), " ")) +
		script.Assign("counters", strings.Join(rdma.StandingCounters(), " ")) + factsScript + more + "wait\nprintf 'end\\t\\n'\n"
	result, err := host.Run(ctx, transport.Command{Script: text, Timeout: Timeout, Environment: []string{"LC_ALL=C"}})
	return module.OutputOf("reading the RDMA devices", result, err)
}

func unreadable(facts *rdma.Host) []string {
	var warnings []string
	for _, device := range facts.Portless {
		warnings = append(warnings, "the ports of "+device+" cannot be read")
	}
	for _, port := range facts.Ports {
		if len(port.Problems) > 0 {
			warnings = append(warnings, port.Name()+": "+strings.Join(port.Problems, ", and "))
		}
	}
	return warnings
}

func fabricLabels(h *module.Host) (map[string]string, error) {
	v, defined, err := h.Variables.Lookup("rdma_fabric")
	if err != nil || !defined || v == nil {
		return nil, err
	}
	byDevice, ok := v.(*value.Dict)
	if !ok {
		byDevice = value.NewDict("", v)
	}
	labels := map[string]string{}
	for device, label := range byDevice.All() {
		if label == nil || !value.CanBeKey(label) {
			return nil, fmt.Errorf("rdma_fabric must be a label, or a mapping from devices to labels, not %s", value.Repr(v))
		}
		labels[value.Text(device)] = value.Text(label)
	}
	return labels, nil
}

// Through returns a command of infiniband-diags that uses the port.
func Through(port *rdma.Port, tool string, words ...string) string {
	return transport.Quote(slices.Concat([]string{tool, "-C", port.Device, "-P", strconv.Itoa(port.Number)}, words)...)
}
