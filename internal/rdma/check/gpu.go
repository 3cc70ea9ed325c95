package check

import (
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

const nvidia, amd = "0x10de", "0x1002"

// gpu tells an accelerator from a display adapter by its class.
func (f function) gpu() bool {
	class := f.class[:min(len(f.class), len("0x0302"))]
	return f.vendor == nvidia && class == "0x0302" || f.vendor == amd && (class == "0x0380" || class == "0x1200")
}

// checkGPUs looks at what direct traffic between cards and GPUs needs. None of it
// harms traffic from host memory, and guests need ACS and the IOMMU, so it only warns.
func (q *checker) checkGPUs() {
	for _, host := range q.equipped() {
		system := host.System
		gpus := lists.Filter(system.functions, func(f function) bool { return f.gpu() && !strings.Contains(f.driver, "vfio") })
		cards := q.cardsOf(host)
		if len(gpus) == 0 || len(cards) == 0 {
			continue
		}
		q.checkACS(host, bridgesBetween(cards, gpus))
		if system.x86IOMMU && slices.ContainsFunc(cards, func(f function) bool { return f.translatedByAnIOMMU }) {
			q.blameHost(host, wording{
				warn, "iommu_enabled", "the IOMMU translates the cards' addresses, which is suspected to slow or break traffic to GPU memory",
				"Boot with iommu=pt, or turn the IOMMU off.",
			}, "the type of the cards' IOMMU group is DMA")
		}
		q.checkPeerMemory(host)
	}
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
		q.blameHost(host, wording{
			warn, "acs_enabled", "ACS sends traffic between cards and GPUs through the processor",
			"Unless the host runs virtual machines, turn ACS off in the BIOS, or with setpci -s BRIDGE ECAP_ACS+0x6.w=0000 at each boot.",
		}, "it redirects on "+strings.Join(redirecting, ", "))
	}
}

func (q *checker) checkPeerMemory(host *Host) {
	loaded := func(module string) bool { return slices.Contains(host.System.modules, module) }
	if !loaded("nvidia") || loaded("nvidia_peermem") || loaded("nv_peer_mem") {
		return
	}
	w := wording{
		warn, "peer_memory_missing", "nvidia_peermem is not loaded, so the cards cannot reach GPU memory",
		"Run modprobe nvidia_peermem, and have it loaded at boot. It needs OFED; with the kernel's own driver, use the open GPU driver and DMA-BUF.",
	}
	if host.System.openNvidia {
		w.severity, w.summary = info, "nvidia_peermem is not loaded, so only programs that use DMA-BUF can reach GPU memory"
	}
	q.blameHost(host, w, "nvidia is loaded, and neither nvidia_peermem nor nv_peer_mem")
}
