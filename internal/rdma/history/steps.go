package history

import (
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// lostInRun returns the ports that an earlier step of the run saw and that are gone, and those that it saw active and
// that are not. The latter are as they are now. It leaves out what was meant.
func (r *run) lostInRun(host record.Host) (gone, idle []record.Port) {
	earlier := r.Steps.Earlier[host.Name]
	meant := func(port record.Port) bool { return port.Virtual || port.Unused || r.Steps.Disabled[port.ID] }
	for i, was := range record.Predecessors(earlier, host.Ports) {
		if is := host.Ports[i]; was >= 0 && earlier[was].State == active && is.State != active && is.State != "" && !meant(is) && !meant(earlier[was]) {
			idle = append(idle, is)
		}
	}
	return slices.DeleteFunc(vanished(earlier, host.Ports), func(port record.Port) bool { return meant(port) || joinedBond(port, host.Ports) }), idle
}

// joinedBond reports whether a port has no device any more because its card now has one for both functions.
func joinedBond(port record.Port, now []record.Port) bool {
	slot := record.PCISlot(port.PCIAddress)
	return slot != "" && slices.ContainsFunc(now, func(other record.Port) bool {
		return strings.HasPrefix(other.PCIAddress, slot+".") && strings.Contains(other.Netdev+other.ID[len(record.HostOf(other.ID)):], "bond")
	})
}

// stepFaults fails the ports that the run itself has lost. It needs no history, and no peer that kept them.
func (r *run) stepFaults() (findings []record.Finding) {
	var gone, down, inactive, evidence []string
	for _, host := range r.Hosts {
		if r.Steps.Earlier[host.Name] == nil {
			continue
		}
		lost, idle := r.lostInRun(host)
		for _, port := range lost {
			if !r.has(port.ID, finding.DeviceMissing) {
				gone, evidence = append(gone, port.ID), append(evidence, sawCard("an earlier step", port))
			}
		}
		for _, port := range idle {
			switch {
			case r.has(port.ID, finding.PortDown) || r.has(port.ID, finding.NoSubnetManager):
			case port.State == "DOWN" || port.LinkLayer != rdma.InfiniBand:
				down = append(down, port.ID)
			default:
				inactive = append(inactive, port.ID)
			}
		}
	}
	const fix = "Look at what the steps in between did, and at dmesg. "
	for _, f := range []record.Finding{
		record.Accuse(record.SeverityFail, finding.DeviceMissing, gone, "the port has vanished since an earlier step of this run", evidence...).
			WithFix(fix + "Look for the card in lspci." + acceptFix),
		record.Accuse(record.SeverityFail, finding.PortDown, down, "the port was active earlier in this run, and is down now").
			WithFix(fix + "If the link is only slow to come up, wait for it with rdma_port." + acceptFix),
		record.Accuse(record.SeverityFail, finding.NoSubnetManager, inactive, "the port was active earlier in this run, and now waits for a subnet manager"),
	} {
		if len(f.Ports) > 0 && !r.ignored[f.Code] {
			findings = append(findings, f)
			for _, port := range f.Ports {
				r.against[port] = append(r.against[port], &f)
			}
		}
	}
	return findings
}

// has reports whether a failure with the code names the port or its host.
func (r *run) has(port string, code finding.Code) bool {
	return slices.ContainsFunc(r.against.On(port), func(f *record.Finding) bool { return f.Code == code && failing(f) })
}

// noteLost adds the ports that the run has lost to those that its hosts lack.
func noteLost(rec *record.Record) {
	if len(rec.Steps.Earlier) == 0 || rec.Run.NewBaseline {
		return
	}
	for i, host := range rec.Hosts {
		gone, _ := (&run{Record: rec}).lostInRun(host)
		rec.Hosts[i].Missing = slices.Concat(host.Missing, vanished(gone, host.Missing))
	}
}
