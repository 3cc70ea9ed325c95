// Package facts is rdma_facts, and reads a host's cards and ports for the modules that judge them.
package facts

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/transport"
)

// Name is the module's.
const Name = "rdma_facts"

// Topic names the answer of Inspect.
const Topic = "facts"

// Timeout allows for a card whose firmware is slow to answer.
const Timeout = 2 * time.Minute

// Module returns rdma_facts.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    Name,
		Summary: "Find the RDMA ports of a host.",
		Details: "Reads sysfs in one round trip, for any vendor and any device name, and changes nothing. " +
			"The fact rdma has devices (their names) and ports, each with id, device, port, state, physical_state, link_layer, " +
			"rate_gbps, ceiling_gbps, firmware, psid, model, soft, virtual, pci_address, pcie, numa_node, netdev, mtu, lid, " +
			"addresses, gids and problems. What cannot be read is null.\n\n" +
			"The variable rdma_sysroot prefixes the paths below /sys and /proc.",
		Example: "- rdma_facts:\n- debug:\n    msg: \"{{ ansible_facts.rdma.ports | map(attribute='id') | list }}\"\n",
	}, func(ctx context.Context, host *module.Host, _ struct{}) (module.Plan, error) {
		facts, _, err := InspectFor(ctx, module.Fleet{}, Name, host, "")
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

// Through returns a command of infiniband-diags that uses the port.
func Through(port *rdma.Port, tool string, words ...string) string {
	return transport.Quote(slices.Concat([]string{tool, "-C", port.Device, "-P", strconv.Itoa(port.Number)}, words)...)
}
