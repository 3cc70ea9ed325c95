package topology

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Manager is a subnet manager's own answer to sminfo.
type Manager struct {
	GUID          GUID
	LID, Priority int
	State         string
}

const master = "master"

var (
	managerLine   = regexp.MustCompile(`(?m)^sminfo: sm lid (\d+) sm guid 0x([0-9a-f]+), activity count \d+ priority (\d+) state ([0-3]) `)
	managerPort   = regexp.MustCompile(`EndPortLid\.+(\d+)`)
	managerStates = []string{"inactive", "discovering", "standby", master}
)

// ParseManagerLIDs reads the output of saquery -s.
func ParseManagerLIDs(text string) []int {
	enabled, _, _ := strings.Cut(text, "IsSMdisabled")
	return lists.Map(managerPort.FindAllStringSubmatch(enabled, -1), func(match []string) int { return number(match[1]) })
}

// ParseManagers reads the output of some runs of sminfo.
func ParseManagers(text string) []Manager {
	var managers []Manager
	for _, match := range managerLine.FindAllStringSubmatch(text, -1) {
		manager := Manager{LID: number(match[1]), GUID: hexGUID(match[2]), Priority: number(match[3]), State: managerStates[number(match[4])]}
		if !slices.ContainsFunc(managers, func(m Manager) bool { return m.GUID == manager.GUID }) {
			managers = append(managers, manager)
		}
	}
	return managers
}

// Masters returns the managers that each claim to run the subnet.
func (s *Subnet) Masters() []Manager {
	return lists.Filter(s.Managers, func(m Manager) bool { return m.State == master })
}

func (s *Subnet) id() GUID {
	if masters := s.Masters(); len(masters) == 1 {
		return masters[0].GUID
	}
	return slices.Min(slices.Collect(maps.Keys(s.Nodes)))
}

// managerNode names where a manager runs. One on a switch may give a port GUID that is not the switch's.
func (m *Map) managerNode(subnet *Subnet, manager Manager) string {
	if node := subnet.Nodes[manager.GUID]; node != nil {
		return m.nodeName(node)
	}
	for _, node := range subnet.Nodes {
		if node.IsSwitch && node.LID == manager.LID {
			return m.nodeName(node)
		}
	}
	return manager.GUID.String()
}

func (m *Map) managerFindings(subnet *Subnet) []record.Finding {
	var nodes, evidence []string
	for _, manager := range subnet.Managers {
		node := m.managerNode(subnet, manager)
		evidence = append(evidence, fmt.Sprintf("sminfo: %s (LID %d, GUID %s) is %s, with priority %d", node, manager.LID, manager.GUID, manager.State, manager.Priority))
		if manager.State == master {
			nodes = append(nodes, node)
		}
	}
	switch {
	case len(nodes) > 1:
		return []record.Finding{record.NewFinding(record.SeverityFail, finding.SubnetManagerConflict,
			fmt.Sprintf("one subnet has %d master subnet managers: %s", len(nodes), strings.Join(nodes, " and ")), evidence...)}
	case subnet.Unmanaged:
		return []record.Finding{record.NewFinding(record.SeverityWarn, finding.NoSubnetManager,
			fmt.Sprintf("no subnet manager answers in the subnet %s, though its ports are active", subnet.id()), "sminfo got no answer at the LID that the ports give for their manager").
			WithFix("Start a subnet manager: without one, no link that goes down comes back.")}
	}
	return nil
}
