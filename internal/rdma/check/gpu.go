package check

import (
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
)

const nvidia, amd = "0x10de", "0x1002"

// gpu tells an accelerator from a display adapter by its class.
func (f function) gpu() bool {
	class := f.class[:min(len(f.class), len("0x0302"))]
	return f.vendor == nvidia && class == "0x0302" || f.vendor == amd && (class == "0x0380" || class == "0x1200")
}

func (f function) usableGPU() bool { return f.gpu() && !strings.Contains(f.driver, "vfio") }

// checkGPUs looks at what direct traffic between cards and GPUs needs. None of it
// harms traffic from host memory, and guests need ACS and the IOMMU, so it only warns.
func (q *checker) checkGPUs() {
	for _, host := range q.equipped() {
		system := host.System
		gpus := lists.Filter(system.functions, function.usableGPU)
		cards := q.cardsOf(host)
		if len(gpus) == 0 || len(cards) == 0 {
			continue
		}
		if machine := host.Software.Machine; machine != nil {
			machine.GPUPorts = lists.Map(servingGPUs(q.portsOf[host.Name], cards, gpus), (*rdma.Port).ID)
			// A guest does not see its bridges.
			machine.GPUsApart = len(bridgesBetween(cards, gpus)) == 0 && !slices.ContainsFunc(q.portsOf[host.Name], func(port *rdma.Port) bool { return port.Virtual || port.PCI.Bridge == "" })
		}
		q.checkACS(host, bridgesBetween(cards, gpus))
		if system.x86IOMMU && slices.ContainsFunc(cards, func(f function) bool { return f.translatedByAnIOMMU }) {
			q.blame(host.Name, warn, finding.IOMMUEnabled, "the IOMMU translates the cards' addresses, which is suspected to slow or break traffic to GPU memory",
				"the type of the cards' IOMMU group is DMA")
		}
		q.checkPeerMemory(host)
	}
}

// servingGPUs returns the ports that share a PCIe switch with a GPU, as those for storage do not. Where none does, all serve them.
func servingGPUs(ports []*rdma.Port, cards, gpus []function) []*rdma.Port {
	near := lists.Filter(ports, func(port *rdma.Port) bool {
		return len(bridgesBetween(lists.Filter(cards, func(card function) bool { return card.address == port.PCI.Address }), gpus)) > 0
	})
	if len(near) == 0 {
		return ports
	}
	return near
}

// bridgesBetween lists the switch ports that traffic crosses between cards and
// GPUs which share a PCIe switch.
func bridgesBetween(cards, gpus []function) []string {
	var bridges []string
	for _, card := range cards {
		for _, gpu := range gpus {
			common := 0
			for common < min(len(card.path), len(gpu.path))-1 && card.path[common] == gpu.path[common] {
				common++
			}
			if common > 0 {
				bridges = slices.Concat(bridges, card.path[common:len(card.path)-1], gpu.path[common:len(gpu.path)-1])
			}
		}
	}
	return lists.Distinct(bridges)
}

func (q *checker) checkACS(host *Host, bridges []string) {
	if len(bridges) > 0 && host.System.redirects == nil {
		q.unknown(host.Name, "ACS", host.System.acsGap)
	}
	if redirecting := lists.Filter(bridges, func(bridge string) bool { return host.System.redirects[bridge] }); len(redirecting) > 0 {
		q.blame(host.Name, warn, finding.ACSEnabled, "ACS sends traffic between cards and GPUs through the processor",
			"it redirects on "+strings.Join(redirecting, ", "))
	}
}

func (q *checker) checkPeerMemory(host *Host) {
	loaded := func(module string) bool { return slices.Contains(host.System.modules, module) }
	if !loaded("nvidia") || loaded("nvidia_peermem") || loaded("nv_peer_mem") {
		return
	}
	severity, problem := warn, "nvidia_peermem is not loaded, so the cards cannot reach GPU memory"
	if host.System.openNvidia {
		severity, problem = info, "nvidia_peermem is not loaded, so only programs that use DMA-BUF can reach GPU memory"
	}
	q.blame(host.Name, severity, finding.PeerMemoryMissing, problem, "nvidia is loaded, and neither nvidia_peermem nor nv_peer_mem")
}
