package rdma

import (
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// A fault is a finding about one port or card, whose summary does not yet name it.
type fault struct {
	ports                  []*Port
	summary, evidence, fix string
	// widespread is set where most of its like have the same.
	widespread bool
}

// faultFindings gives each fault a finding, since each has its own cable or slot.
// What most ports have is taken to have one cause.
func faultFindings(code string, faults []fault) []record.Finding {
	var findings []record.Finding
	for _, alike := range lists.GroupBy(faults, func(f fault) [2]string {
		if f.widespread {
			return [2]string{f.summary}
		}
		return [2]string{f.summary, f.ports[0].ID()}
	}) {
		var ports []*Port
		var evidence []string
		for _, f := range alike {
			ports = append(ports, f.ports...)
			if !slices.Contains(evidence, f.evidence) {
				evidence = append(evidence, f.evidence)
			}
		}
		finding := Accuse(record.SeverityFail, code, ports...)
		finding.Summary, finding.Evidence, finding.Fix = Describe(ports)+alike[0].summary, evidence, alike[0].fix
		findings = append(findings, finding)
	}
	return findings
}

// markWidespread takes the faults among a number of like ports or cards.
func markWidespread(faults []fault, among int) []fault {
	for i := range faults {
		faults[i].widespread = 2*len(faults) > among
	}
	return faults
}

// Accuse returns a finding that names ports and their hosts as the culprits.
func Accuse(severity record.Severity, code string, ports ...*Port) record.Finding {
	finding := record.Finding{Severity: severity, Code: code}
	for _, ofHost := range lists.GroupBy(ports, hostOf) {
		finding.Hosts = append(finding.Hosts, ofHost[0].Host)
		for _, port := range ofHost {
			finding.Ports = append(finding.Ports, port.ID())
		}
	}
	return finding
}

// Describe names ports briefly, as record.FoldPorts does.
func Describe(ports []*Port) string { return record.FoldPorts(lists.Map(ports, (*Port).ID)) }

// FaultyPorts returns the ids of the ports that findings of severity fail name.
func FaultyPorts(findings []record.Finding) map[string]bool {
	faulty := map[string]bool{}
	for _, finding := range findings {
		for _, port := range finding.Ports {
			if finding.Gravity() == record.SeverityFail {
				faulty[port] = true
			}
		}
	}
	return faulty
}
