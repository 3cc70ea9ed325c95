package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
)

// audit holds a plan against what was seen. Labels are claims too, and prove nothing.
type audit struct {
	*Map
	hostsByName map[string]Host
	// aliases gives a switch's name for each word that can mean only it.
	aliases map[string]string
	// farEnds says what each switch port leads to, and down holds those without a link.
	farEnds map[record.Attachment]record.Attachment
	down    map[record.Attachment]bool
	planned map[*rdma.Port]bool
}

func (m *Map) newAudit() audit {
	a := audit{
		Map: m, hostsByName: map[string]Host{}, aliases: map[string]string{},
		farEnds: map[record.Attachment]record.Attachment{}, down: map[record.Attachment]bool{}, planned: map[*rdma.Port]bool{},
	}
	for _, host := range m.hosts {
		a.hostsByName[host.Name] = host
	}
	for _, s := range m.switches {
		for _, alias := range []string{s.ID, s.Description, shortName(s), withoutDomain(s.Description)} {
			if name, taken := a.aliases[alias]; taken && name != s.Name {
				a.aliases[alias] = ""
			} else {
				a.aliases[alias] = s.Name
			}
		}
	}
	for _, subnet := range m.subnets {
		for _, link := range subnet.Links {
			for i, end := range link.Ends {
				far := link.Ends[1-i]
				a.farEnds[m.place(end)] = cmp.Or(m.place(far), record.Attachment{Switch: m.nodeName(subnet.Nodes[far.GUID])})
			}
		}
		for end, state := range subnet.States {
			a.down[m.place(end)] = state.State == "Down"
		}
	}
	return a
}

func (m *Map) planFindings(plan []Cable) (findings []record.Finding, planned map[*rdma.Port]bool) {
	if len(plan) == 0 {
		return nil, nil
	}
	a := m.newAudit()
	var unchecked []string
	judged := map[record.Attachment]bool{}
	for _, cable := range plan {
		check := a.checkSwitchCable
		if _, isHost := a.hostsByName[cable.From]; isHost {
			check = a.checkHostCable
		}
		f, err := check(cable)
		switch {
		case err != nil:
			unchecked = append(unchecked, fmt.Sprintf("%s: %v", cable.At, err))
		case f.Code == "":
		case len(f.SwitchPorts) == 2 && judged[f.SwitchPorts[1]]:
			// The plan lists this cable from both ends.
		default:
			if len(f.SwitchPorts) > 0 {
				judged[f.SwitchPorts[0]] = true
			}
			f.Evidence = []string{"the plan's row is " + cable.At.String()}
			findings = append(findings, f)
		}
	}
	if len(unchecked) > 0 {
		findings = append(findings, record.NewFinding(record.SeverityWarn, finding.PlanUnchecked,
			count(len(unchecked), "cable")+" of the plan could not be checked", abridged(slices.Compact(unchecked))...))
	}
	return findings, a.planned
}

func (a audit) resolve(name, port string) (record.Attachment, error) {
	found, known := a.aliases[name]
	if digits, isGUID := strings.CutPrefix(strings.ToLower(name), "0x"); isGUID && !known {
		found, known = a.aliases[hexGUID(digits).String()]
	}
	switch {
	case !known:
		return record.Attachment{}, fmt.Errorf("nothing called %s was seen%s", name, suggestion(name, slices.Sorted(maps.Keys(a.aliases))))
	case found == "":
		return record.Attachment{}, fmt.Errorf("several switches are called %s", name)
	}
	// A range that is padded for the hosts' sake still means port 7 by 07.
	if number(port) > 0 {
		port = strings.TrimLeft(port, "0")
	}
	return record.Attachment{Switch: found, SwitchPort: port}, nil
}

func suggestion(name string, known []string) string {
	if hint := source.Suggest(name, known); hint != "" {
		return "; " + hint
	}
	return ""
}

func satisfies(found, wanted record.Attachment) bool {
	return found.Switch == wanted.Switch && (wanted.SwitchPort == "" || strings.EqualFold(found.SwitchPort, wanted.SwitchPort))
}

func (a audit) checkHostCable(cable Cable) (record.Finding, error) {
	ports := lists.Filter(a.hostsByName[cable.From].Ports, func(port *rdma.Port) bool { return Names(cable.FromPort, port) })
	if len(ports) != 1 {
		return record.Finding{}, fmt.Errorf("%s names %s of %s", cable.FromPort, count(len(ports), "port"), cable.From)
	}
	port := ports[0]
	a.planned[port] = true
	found, seen := a.seen[port]
	if port.State == "DOWN" {
		problem := "the port is down, and the plan has it on " + record.Attachment{Switch: cable.To, SwitchPort: cable.ToPort}.Place()
		return record.Accuse(record.SeverityFail, finding.PortDown, []string{port.ID()}, problem), nil
	}
	if !seen {
		return record.Finding{}, fmt.Errorf("the switch port of %s is unknown", port.ID())
	}
	where := cmp.Or(found.Place(), "another host")
	wanted, err := a.resolve(cable.To, cable.ToPort)
	if err != nil {
		return record.Finding{}, fmt.Errorf("%s is on %s, and %w", port.ID(), where, err)
	}
	if satisfies(found, wanted) {
		return record.Finding{}, nil
	}
	problem := fmt.Sprintf("the port is on %s, where the plan has %s", where, wanted.Place())
	return record.Accuse(record.SeverityFail, finding.Miscabled, []string{port.ID()}, problem), nil
}

func (a audit) checkSwitchCable(cable Cable) (record.Finding, error) {
	near, err := a.resolve(cable.From, cable.FromPort)
	if err != nil {
		return record.Finding{}, err
	}
	wanted, err := a.resolve(cable.To, cable.ToPort)
	if err != nil {
		return record.Finding{}, err
	}
	var f record.Finding
	switch found, linked := a.farEnds[near]; {
	case linked && satisfies(found, wanted):
		return record.Finding{}, nil
	case linked:
		f = record.NewFinding(record.SeverityFail, finding.Miscabled, fmt.Sprintf("%s leads to %s, where the plan has %s", near.Place(), found.Place(), wanted.Place()))
	case a.down[near]:
		f = record.NewFinding(record.SeverityFail, finding.SwitchLink, fmt.Sprintf("%s is down, where the plan has a link to %s", near.Place(), wanted.Place()))
	default:
		return record.Finding{}, fmt.Errorf("nothing is known of %s", near.Place())
	}
	f.SwitchPorts = []record.Attachment{near, wanted}
	return f, nil
}

// Names reports whether name is the port's device, its "device/port" or its netdev.
func Names(name string, port *rdma.Port) bool {
	return name == port.Device || name == port.Name() || name == port.Netdev && name != ""
}
