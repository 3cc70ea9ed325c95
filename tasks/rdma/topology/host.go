package topology

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/facts"
)

//go:embed host.sh
var hostScript script.File

// host is one member of an rdma_topology task.
type host struct {
	validation.Member[Arguments]
	candidate rdma.Candidate
	described topology.Host
	answers   answer.Answer
	err       error
}

func (h *host) inspect(ctx context.Context, fleet module.Fleet) error {
	found, said, err := facts.InspectFor(ctx, fleet, Name, h.Host, hostScript.Text())
	if err := cmp.Or(h.Vars.Err(validation.Fabric, validation.Devices, validation.Unused), err); err != nil {
		return err
	}
	candidate := h.Vars.Candidate(found)
	h.candidate, h.answers = candidate, said
	h.described = topology.Host{Host: candidate.Host, Neighbours: map[*rdma.Port][]topology.Neighbour{}}
	heard := topology.ParseLLDPD(h.text("lldpctl"))
	for _, port := range candidate.Ports {
		if netdev := h.cabledNetdev(port); port.LinkLayer == rdma.Ethernet && port.State != "DOWN" && !h.bonded(port) {
			h.described.Neighbours[port] = slices.Concat(heard[netdev], topology.ParseLLDPTool(h.text("lldptool/"+netdev)))
		}
	}
	h.described.Labels, err = h.labels()
	return err
}

func (h *host) text(key string) string { return strings.Join(h.answers[key], "\n") }

func (h *host) can(what string) bool { return slices.Contains(h.answers["can"], what) }

// cabledNetdev returns the interface that hears the switch, where the port's own may be a VLAN.
func (h *host) cabledNetdev(port *rdma.Port) string {
	if own := rdma.PhysicalNetdev(h.answers, port); own != "" {
		return own
	}
	return port.Netdev
}

// bonded ports use several cables, so no one switch port is theirs.
func (h *host) bonded(port *rdma.Port) bool {
	return slices.Contains(h.answers["bonded"], h.cabledNetdev(port))
}

// labels reads rdma_switch. A device that the host lacks is no mistake, since
// a group's hosts may differ.
func (h *host) labels() (map[*rdma.Port]record.Attachment, error) {
	v, defined, err := h.Variables.Lookup("rdma_switch")
	if err != nil || !defined || v == nil {
		return nil, err
	}
	byDevice, isMapping := v.(*value.Dict)
	if !isMapping {
		byDevice = value.NewDict("", v)
	}
	labels := map[*rdma.Port]record.Attachment{}
	for device, label := range byDevice.All() {
		name, number, _ := strings.Cut(value.Text(label), ":")
		if label == nil || !value.CanBeKey(label) || name == "" {
			return nil, fmt.Errorf("rdma_switch must be a switch (leaf1), a switch port (leaf1:7), or a mapping from devices to those, not %s", value.Repr(v))
		}
		for _, port := range h.candidate.Ports {
			if topology.Names(value.Text(device), port) || !isMapping && port.State != "DOWN" {
				labels[port] = record.Attachment{Switch: name, SwitchPort: number}
			}
		}
	}
	return labels, nil
}

// whyUnheard says why LLDP gave no switch for a RoCE port.
func (h *host) whyUnheard(port *rdma.Port) string {
	statuses := slices.Concat(h.answers["lldpctl/status"], h.answers["lldptool/"+h.cabledNetdev(port)+"/status"])
	switch {
	case h.bonded(port):
		return "the port is a bond of several cables"
	case len(statuses) == 0:
		return "neither lldpctl nor lldptool is installed"
	case !slices.Contains(statuses, "0"):
		return "the LLDP tools failed: they need root and their daemon"
	}
	return "LLDP has not heard from exactly one switch"
}
