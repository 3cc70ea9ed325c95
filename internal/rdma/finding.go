package rdma

import (
	"cmp"
	"fmt"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// A fault is a problem of one port or card.
type fault struct {
	ports []*Port
	// fix is "" for the code's own.
	problem, evidence, fix string
	// widespread is set where most of its peers have the same.
	widespread bool
}

// faultFindings gives each fault a finding, since each has its own cable or slot.
// What most ports have is taken to have one cause.
func faultFindings(code finding.Code, faults []fault) []record.Finding {
	return lists.Map(lists.GroupBy(faults, func(f fault) [2]string {
		if f.widespread {
			return [2]string{f.problem}
		}
		return [2]string{f.problem, f.ports[0].ID()}
	}), func(alike []fault) record.Finding {
		ports := lists.FlatMap(alike, func(f fault) []*Port { return f.ports })
		evidence := lists.Distinct(lists.Map(alike, func(f fault) string { return f.evidence }))
		return Accuse(record.SeverityFail, code, ports, alike[0].problem, evidence...).WithFix(cmp.Or(alike[0].fix, code.Kind().Fix))
	})
}

// markWidespread takes the faults among a number of peer ports or cards.
func markWidespread(faults []fault, among int) []fault {
	for i := range faults {
		faults[i].widespread = 2*len(faults) > among
	}
	return faults
}

// Accuse returns a finding that names ports and their hosts as the culprits.
func Accuse(severity record.Severity, code finding.Code, ports []*Port, problem string, evidence ...string) record.Finding {
	return record.Accuse(severity, code, lists.Map(ports, (*Port).ID), problem, evidence...)
}

// SmallPackets returns the problem of a RoCE card whose MTU holds its path MTU down, or "".
func (p *Port) SmallPackets() string {
	if p.PathMTU() == LargestPathMTU || p.Soft || p.IWARP {
		return ""
	}
	return fmt.Sprintf("an MTU of %d gives a path MTU of %d, where %d is possible", p.MTU, p.PathMTU(), LargestPathMTU)
}

// MostEvidence keeps a finding about a thousand hosts readable.
const MostEvidence = 12

// Abridge keeps the first lines of evidence, and counts the rest.
func Abridge(lines []string, most int) []string {
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
}

// Describe names ports briefly, as record.FoldPorts does.
func Describe(ports []*Port) string { return record.FoldPorts(lists.Map(ports, (*Port).ID)) }

// FaultyPorts returns the ids of the ports that findings of severity fail name.
func FaultyPorts(findings []record.Finding) map[string]bool {
	faulty := map[string]bool{}
	for _, f := range findings {
		for _, port := range f.Ports {
			if f.Gravity() == record.SeverityFail {
				faulty[port] = true
			}
		}
	}
	return faulty
}
