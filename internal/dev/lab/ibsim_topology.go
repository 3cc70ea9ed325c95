package lab

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// Topology is an InfiniBand fabric.
type Topology struct {
	// Size is the number of SSH hosts, which are node1, node2 and so on.
	Size int
	// Switches have 36 ports each. Any other node that a link names is an
	// adapter with one port and no host.
	Switches []string
	Links    []Link
}

// End is one port of a node. An adapter's is 1.
type End struct {
	Node string
	Port int
}

func (e End) String() string { return fmt.Sprintf("%q[%d]", e.Node, e.Port) }

// Link is a cable.
type Link struct {
	A, B End
	// Lanes is 1 or 4, the default. Speed is SDR, DDR, QDR, FDR, EDR or HDR, the default.
	Lanes int
	Speed string
}

// FatTree returns hosts on leaf1, leaf2 and so on, from port 1, and a link from
// each leaf to each of spine1, spine2 and so on, from the leaf's port 19.
func FatTree(spines, leaves, hostsPerLeaf int) Topology {
	t := Topology{Size: leaves * hostsPerLeaf}
	for leaf := range leaves {
		name := fmt.Sprint("leaf", leaf+1)
		t.Switches = append(t.Switches, name)
		for host := range hostsPerLeaf {
			t.Links = append(t.Links, Link{A: End{fmt.Sprint("node", leaf*hostsPerLeaf+host+1), 1}, B: End{name, host + 1}})
		}
		for spine := range spines {
			t.Links = append(t.Links, Link{A: End{name, 19 + spine}, B: End{fmt.Sprint("spine", spine+1), leaf + 1}})
		}
	}
	for spine := range spines {
		t.Switches = append(t.Switches, fmt.Sprint("spine", spine+1))
	}
	return t
}

// nodes lists the hosts, the switches, and then the other adapters.
func (t Topology) nodes() []string {
	var names []string
	for i := range t.Size {
		names = append(names, fmt.Sprint("node", i+1))
	}
	names = append(names, t.Switches...)
	for _, link := range t.Links {
		names = append(names, link.A.Node, link.B.Node)
	}
	return lists.Distinct(names)
}

// NodeGUID returns the GUID of a switch or an adapter.
func (t Topology) NodeGUID(node string) uint64 {
	return 0x0002c90300000000 + uint64(slices.Index(t.nodes(), node)+1)<<8
}

// PortGUID returns the GUID of an adapter's port, as the tools write it.
func (t Topology) PortGUID(node string) string { return fmt.Sprintf("0x%016x", t.NodeGUID(node)+1) }

// netFile describes an adapter as rdma-ndd does: by its host and its device.
func (t Topology) netFile() string {
	var out strings.Builder
	for _, node := range t.nodes() {
		if slices.Contains(t.Switches, node) {
			fmt.Fprintf(&out, "switchguid=%#x\nSwitch 36 %q\n", t.NodeGUID(node), node)
		} else {
			fmt.Fprintf(&out, "caguid=%#x\nHca 1 %q # %q\n", t.NodeGUID(node), node, node+" "+SubnetDevice)
		}
		for _, link := range t.Links {
			for _, ends := range [][2]End{{link.A, link.B}, {link.B, link.A}} {
				if ends[0].Node == node {
					fmt.Fprintf(&out, "[%d] %s %s\n", ends[0].Port, ends[1], link.options())
				}
			}
		}
		out.WriteString("\n")
	}
	return out.String()
}

// options gives the width and speed by their codes in PortInfo.
func (l Link) options() string {
	width := map[int]string{1: "w=1 ", 4: "w=2 "}[cmp.Or(l.Lanes, 4)]
	return width + map[string]string{"SDR": "s=1", "DDR": "s=2", "QDR": "s=4", "FDR": "s=4 e=1", "EDR": "s=4 e=2", "HDR": "s=4 e=4"}[cmp.Or(l.Speed, "HDR")]
}
