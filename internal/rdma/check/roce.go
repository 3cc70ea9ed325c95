package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// routableGID returns the index of the GID that programs are meant to use, or "".
func routableGID(port *rdma.Port) string {
	routable := lists.Filter(port.GIDs, func(gid rdma.GID) bool { return gid.Type == "RoCE v2" && !gid.Address.IsLinkLocalUnicast() })
	if len(routable) == 0 {
		return ""
	}
	ipv4 := slices.IndexFunc(routable, func(gid rdma.GID) bool { return gid.Address.Is4() })
	return strconv.Itoa(routable[max(ipv4, 0)].Index)
}

// checkGIDs compares a port with its counterparts rather than with its fabric,
// which a port without an address is no part of.
func (q *checker) checkGIDs() {
	ports := lists.Filter(q.active, roce)
	addressed := lists.Set(lists.Map(lists.Filter(ports, func(port *rdma.Port) bool { return routableGID(port) != "" }), model))
	for _, alike := range lists.GroupBy(ports, func(port *rdma.Port) string { return model(port) + port.Name() }) {
		indexes := count(alike, routableGID)
		usual := indexes.usual()
		for _, port := range alike {
			own := routableGID(port)
			switch {
			case own == "" && 2*indexes.total >= len(alike):
				q.blame(port.ID(), fail, finding.GIDMissing, "unlike its peers, it has no RoCE v2 GID with an IP address", port.ID()+" has "+gidList(port))
			case own == "" && len(port.GIDs) == 0:
				q.unknown(port.Host, "GIDs", "sysfs shows none")
			case own == "" && addressed[model(port)]:
				q.blame(port.ID(), warn, finding.GIDMissing, "unlike other cards of its make, it has no RoCE v2 GID with an IP address", port.ID()+" has "+gidList(port)).
					Fix += " If the port is unused, list it in rdma_unused."
			case own == "":
				q.blame(port.ID(), info, finding.GIDMissing, "it has no RoCE v2 GID with an IP address, so its traffic cannot be routed", port.ID()+" has "+gidList(port))
			case usual != "" && own != usual:
				q.blame(port.ID(), info, finding.GIDMismatch, fmt.Sprintf("the RoCE v2 GID has index %s where similar ports have %s, which breaks jobs that fix the index", own, usual),
					port.ID()+" has "+gidList(port))
			}
		}
	}
}

func gidList(port *rdma.Port) string {
	if len(port.GIDs) == 0 {
		return "no GID"
	}
	return strings.Join(lists.Map(port.GIDs, func(gid rdma.GID) string { return fmt.Sprintf("%d: %s (%s)", gid.Index, gid.Address, gid.Type) }), ", ")
}

// A qosSetting is one that all ports of a RoCE fabric should share.
type qosSetting struct {
	code        finding.Code
	name, needs string
	// guardsLoss marks a setting without which a lossless fabric drops packets.
	guardsLoss bool
	// unset is what a port has that nobody has set up, or that has lost its settings.
	unset    string
	has      func(rdma.QoS) string
	expected func(Expect) string
}

func shown[T any](v *T) string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(*v)
}

func expectedPFC(e Expect) string {
	if e.PFC == nil {
		return ""
	}
	var set rdma.Priorities
	for _, priority := range *e.PFC {
		set |= 1 << priority
	}
	return onFor(&set)
}

func onFor(set *rdma.Priorities) string {
	switch {
	case set == nil:
		return ""
	case *set == 0:
		return "off"
	case len(set.List()) == 8:
		return "on"
	}
	return "on for " + set.String()
}

// qosSettings are in the order of their harm.
func qosSettings() []qosSetting {
	const dcb, configfs = "it needs mlnx_qos or dcb", "it needs root, and rdma_cm in configfs"
	none := func(Expect) string { return "" }
	return []qosSetting{
		{finding.PFCMismatch, "PFC", dcb, true, "off", func(q rdma.QoS) string { return onFor(q.PFC) }, expectedPFC},
		{finding.TrustMismatch, "trust", dcb, true, "pcp", func(q rdma.QoS) string { return q.Trust }, func(e Expect) string { return e.Trust }},
		{finding.ToSMismatch, "ToS", configfs, false, "0", func(q rdma.QoS) string { return shown(q.ToS) }, func(e Expect) string { return shown(e.ToS) }},
		{finding.ECNMismatch, "ECN", "only OFED's driver shows it", false, "off", func(q rdma.QoS) string { return onFor(q.ECN) }, none},
		{finding.RoCEModeMismatch, "the RoCE version", configfs, false, "IB/RoCE v1", func(q rdma.QoS) string { return q.Mode }, none},
	}
}

func (q *checker) checkQoS(fabrics [][]*rdma.Port) {
	for _, fabric := range fabrics {
		ports := lists.Filter(fabric, func(port *rdma.Port) bool { return roce(port) && !port.Soft && !port.Virtual })
		lossless := slices.ContainsFunc(ports, func(port *rdma.Port) bool {
			expected := q.hostOf(port).Expect.PFC
			return port.QoS.PFC != nil && *port.QoS.PFC != 0 || expected != nil && len(*expected) > 0
		})
		inferTrust(ports)
		var differences []record.Finding
		for _, setting := range qosSettings() {
			differences = append(differences, q.compareQoS(ports, setting, lossless)...)
		}
		// A host that was never set up differs in everything, and that is one fault.
		named := map[string]bool{}
		culprit := func(f record.Finding) string { return strings.Join(f.Ports, "") }
		ignored := func(f record.Finding) bool { return q.ignores.Covers(f.Code, culprit(f)) }
		for _, own := range lists.GroupBy(lists.Filter(differences, func(f record.Finding) bool { return !ignored(f) }), culprit) {
			joined := own[0]
			for _, other := range own[1:] {
				joined.Extend("; " + other.Statement())
				joined.Evidence = slices.Concat(joined.Evidence, other.Evidence)
			}
			q.found, named[culprit(joined)] = append(q.found, joined), true
		}
		q.found = append(q.found, lists.Filter(differences, ignored)...)
		for _, port := range ports {
			if !named[port.ID()] && !named[""] {
				q.checkLosslessToS(port)
			}
		}
	}
}

// inferTrust reads an empty table of DSCPs as PCP where the same make of card fills it.
func inferTrust(ports []*rdma.Port) {
	fills := lists.Set(lists.Map(lists.Filter(ports, func(port *rdma.Port) bool { return port.QoS.Trust == "dscp" }), model))
	for _, port := range ports {
		if port.QoS.Trust == "" && port.QoS.HasDSCPTable && fills[model(port)] {
			port.QoS.Trust = "pcp"
		}
	}
}

func (q *checker) compareQoS(ports []*rdma.Port, setting qosSetting, lossless bool) []record.Finding {
	has := func(port *rdma.Port) string { return setting.has(port.QoS) }
	votes := countPorts(ports, has)
	usual, whoHasWhat := votes.usual(), votes.lines(setting.name+" is ", portHost)
	if usual == setting.unset && len(votes.camps) > 1 {
		// The few that are set up may be the only healthy ones.
		usual = ""
	}
	if setting.code == finding.ToSMismatch && usual != "" && !slices.ContainsFunc(votes.camps[0], func(port *rdma.Port) bool { return !lossyToS(port.QoS) }) {
		// It is the many that miss their lossless priority, and they are named for that.
		ports = lists.Filter(ports, func(port *rdma.Port) bool { return q.hostOf(port).Expect.ToS != nil || has(port) == "" })
	}
	severity := warn
	if setting.guardsLoss && lossless {
		severity = fail
	}
	var found []record.Finding
	undecided := false
	for _, port := range ports {
		var problem string
		switch own, expected := has(port), setting.expected(q.hostOf(port).Expect); {
		case own == "":
			q.unknown(port.Host, setting.name, setting.needs)
			continue
		case expected != "" && own != expected:
			problem = fmt.Sprintf("%s is %s, and is expected to be %s", setting.name, own, expected)
		case expected == "" && usual != "" && own != usual:
			problem = fmt.Sprintf("%s is %s, where on most hosts it is %s", setting.name, own, usual)
		default:
			undecided = undecided || expected == "" && usual == ""
			continue
		}
		found = append(found, newFinding(port.ID(), severity, setting.code, problem, whoHasWhat...))
	}
	if undecided {
		found = append(found, newFinding("", severity, setting.code, "the hosts of one fabric disagree on "+setting.name, whoHasWhat...))
	}
	return found
}

// lossyToS leaves a ToS of 0 alone: it is the default, and jobs often set their own.
func lossyToS(qos rdma.QoS) bool {
	return qos.Trust == "dscp" && qos.ToS != nil && *qos.ToS != 0 && qos.PFC != nil && *qos.PFC != 0 && !qos.PFC.Has(qos.PriorityOf(*qos.ToS))
}

func (q *checker) checkLosslessToS(port *rdma.Port) {
	if qos := port.QoS; lossyToS(qos) {
		q.blame(port.ID(), warn, finding.ToSLossy, fmt.Sprintf("ToS %d puts RoCE on priority %d, but PFC is on for %s", *qos.ToS, qos.PriorityOf(*qos.ToS), qos.PFC),
			fmt.Sprintf("ToS %d is DSCP %d", *qos.ToS, *qos.ToS>>2))
	}
}
