package rdma

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// missingPorts names a host that has only some of the ports that most hosts
// have. That is a failure only if it is otherwise built like them.
func missingPorts(candidates []Candidate) []record.Finding {
	layout := func(c Candidate) string { return strings.Join(portNames(c.ownPorts()), " ") }
	var usual []Candidate
	for _, alike := range lists.GroupBy(candidates, layout) {
		if 2*len(alike) >= len(candidates) && (usual == nil || len(alike[0].Ports) > len(usual[0].Ports)) {
			usual = alike
		}
	}
	if usual == nil {
		return nil
	}
	expected := portNames(usual[0].ownPorts())
	var findings []record.Finding
	for _, c := range candidates {
		has := portNames(c.ownPorts())
		if len(c.Devices) > 0 || len(has) == 0 || len(has) >= len(expected) || !isSubset(has, expected) {
			continue
		}
		lacks := slices.DeleteFunc(slices.Clone(expected), func(name string) bool { return slices.Contains(has, name) })
		severity := record.SeverityWarn
		if gone := lostPorts(c.ownPorts(), usual[0].ownPorts()); len(gone) > 0 && 2*len(usual) > len(candidates) {
			severity, lacks = record.SeverityFail, gone
		}
		problem := fmt.Sprintf("the host lacks %s, which %d of %d hosts have", strings.Join(lacks, ", "), len(usual), len(candidates))
		findings = append(findings, record.Accuse(severity, finding.DeviceMissing, []string{c.Name}, problem, "it has "+strings.Join(has, ", ")))
	}
	return findings
}

// lostPorts describes the ports of a model host that are in use there, and gone
// from a host that has at least half of them and nothing else. It goes by PCI
// address, since the kernel renumbers the devices after one that is lost.
func lostPorts(own, model []*Port) []string {
	place := func(port *Port) string {
		return fmt.Sprint(port.kind(), cmp.Or(port.PCI.Address, port.Device), "/", port.Number)
	}
	has := map[string]bool{}
	for _, port := range own {
		has[place(port)] = true
	}
	var gone []string
	shared := 0
	for _, port := range model {
		switch {
		case has[place(port)]:
			shared++
		case port.Active() && port.PCI.Address != "":
			gone = append(gone, port.Name()+" at "+port.PCI.Address)
		case port.Active():
			gone = append(gone, port.Name())
		}
	}
	if shared < len(own) || 2*shared < len(model) {
		return nil
	}
	return gone
}
