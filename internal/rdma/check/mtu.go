package check

import (
	"fmt"
	"strconv"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

func roce(port *rdma.Port) bool { return port.LinkLayer == rdma.Ethernet && !port.IWARP }

func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func (q *checker) checkMTU(fabrics [][]*rdma.Port) {
	for _, fabric := range fabrics {
		if roce(fabric[0]) {
			q.checkEthernetMTU(fabric)
		} else if fabric[0].LinkLayer == rdma.InfiniBand {
			q.checkInfiniBandMTU(fabric)
		}
	}
}

func (q *checker) checkEthernetMTU(fabric []*rdma.Port) {
	mtus := countPorts(fabric, func(port *rdma.Port) string { return number(port.MTU) })
	usual, _ := strconv.Atoi(mtus.usual())
	whoHasWhat := mtus.lines("MTU ", portHost)
	explained := false
	for _, port := range fabric {
		wanted, source := usual, "most of its fabric has %d"
		if expected := q.hostOf(port).Expect.MTU; expected > 0 {
			wanted, source = expected, "%d is expected"
		}
		wantedPath := (&rdma.Port{LinkLayer: rdma.Ethernet, MTU: wanted}).PathMTU()
		mismatch := func(severity record.Severity, effect string) {
			f := q.blame(port.ID(), severity, finding.MTUMismatch, fmt.Sprintf("the MTU is %d where "+source, port.MTU, wanted)+effect, whoHasWhat...)
			f.Fix = fmt.Sprintf("Set the netdev's MTU to %d, and check that its switch port allows as much.", wanted)
		}
		switch {
		case port.MTU == 0:
			q.unknown(port.Host, "the MTU", "the port's netdev is not visible")
		case wanted > 0 && port.PathMTU() < wantedPath:
			// Programs that do not agree on a path MTU with their peers cannot talk to this port.
			mismatch(fail, fmt.Sprintf(", which gives a path MTU of %d against %d", port.PathMTU(), wantedPath))
		case port.SmallPackets() != "" && port.MTU != q.hostOf(port).Expect.MTU:
			q.blame(port.ID(), warn, finding.MTULow, port.SmallPackets(), whoHasWhat...)
		// A port that is ahead of a fabric whose MTU is too low is not the one to change.
		case wanted > 0 && port.MTU != wanted && (wantedPath == rdma.LargestPathMTU || port.Soft || q.hostOf(port).Expect.MTU > 0):
			mismatch(warn, "")
		case q.hostOf(port).Expect.MTU == 0:
			continue
		}
		explained = true
	}
	if mtus.split() && !explained {
		q.blame("", warn, finding.MTUMismatch, "the hosts of one fabric disagree on the MTU", whoHasWhat...)
	}
}

// checkInfiniBandMTU compares cards of one make only, since old ones end at 2048.
func (q *checker) checkInfiniBandMTU(fabric []*rdma.Port) {
	const fix = "Check the MTU that the switch port and the subnet manager allow; smpquery portinfo shows both ends."
	active := func(port *rdma.Port) int { return q.hostOf(port).System.devices[port.Device].activeMTU[port.Number] }
	for _, alike := range lists.GroupBy(fabric, model) {
		mtus := countPorts(alike, func(port *rdma.Port) string { return number(active(port)) })
		usual, _ := strconv.Atoi(mtus.usual())
		whoHasWhat := mtus.lines("active MTU ", portHost)
		for _, port := range alike {
			switch own := active(port); {
			case own == 0:
				q.unknown(port.Host, "the InfiniBand MTU", q.hostOf(port).System.mtuGap)
			case own < usual:
				q.blame(port.ID(), warn, finding.MTUMismatch, fmt.Sprintf("the active MTU is %d where similar ports have %d", own, usual), whoHasWhat...).Fix = fix
			case own < rdma.LargestPathMTU/2:
				q.blame(port.ID(), warn, finding.MTULow, fmt.Sprintf("the active MTU is only %d", own), whoHasWhat...).Fix = fix
			}
		}
		if mtus.split() {
			q.blame("", warn, finding.MTUMismatch, "peer ports of one fabric disagree on the active MTU", whoHasWhat...).Fix = fix
		}
	}
}
