package rdma

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const missingFix = "Look for the card with lspci and for its driver's errors with dmesg; reseat it if it is gone. " +
	"If the host is built differently, give it its own rdma_perftest_devices."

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
		findings = append(findings, record.Finding{
			Severity: severity, Code: "device_missing", Hosts: []string{c.Name},
			Summary:  fmt.Sprintf("%s lacks %s, which %d of %d hosts have", c.Name, strings.Join(lacks, ", "), len(usual), len(candidates)),
			Evidence: []string{"it has " + strings.Join(has, ", ")},
			Fix:      missingFix,
		})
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
