package collective

import (
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// Harms reports whether a finding could spoil the collectives of a host with these ports.
func Harms(f record.Finding, host string, ports []*rdma.Port) bool {
	kind := f.Code.Kind()
	if kind.Explains == 0 && !kind.HarmsCollectives || f.Code == finding.HighLatency || f.Layer != "" && kind.From == finding.Test || !slices.Contains(f.Hosts, host) {
		return false
	}
	// A port that is down or gone is not among them.
	return slices.Contains(f.Named(), host) || f.Code == finding.PortDown || f.Code == finding.DeviceMissing ||
		slices.ContainsFunc(ports, func(port *rdma.Port) bool { return slices.Contains(f.Ports, port.ID()) })
}

// candidate is a known finding, and the hosts that it could harm.
type candidate struct {
	*record.Finding
	harms map[*node]bool
}

// causes returns the findings that could account for a fault. A warning that a healthy host has too accounts for nothing.
func (s *Tester) causes(known []record.Finding) (all []candidate) {
	byName, harmless := map[string]*node{}, map[finding.Code]bool{}
	for _, n := range s.nodes {
		byName[n.Name] = n
	}
	for i, f := range known {
		c := candidate{&known[i], map[*node]bool{}}
		for _, name := range f.Hosts {
			if n := byName[name]; n != nil && Harms(f, name, n.Ports) {
				c.harms[n], harmless[f.Code] = true, harmless[f.Code] || n.healthy()
			}
		}
		all = append(all, c)
	}
	return lists.Filter(all, func(c candidate) bool {
		return len(c.harms) > 0 && (c.Fails() || !harmless[c.Code] && c.Acknowledged == nil)
	})
}

// cause returns the finding that accounts for all of the fault's trials, or nil.
func (f fault) cause(candidates []candidate) (warning *record.Finding) {
	if f.mild {
		return nil
	}
	involved := lists.Set(f.nodes)
	for _, c := range candidates {
		unharmed := func(t *trial) bool {
			return !slices.ContainsFunc(t.nodes, func(n *node) bool { return involved[n] && c.harms[n] })
		}
		switch {
		case slices.ContainsFunc(f.trials, unharmed), f.proved && slices.ContainsFunc(f.nodes, func(n *node) bool { return !c.harms[n] }), !f.admits(*c.Finding):
		case c.Fails() && f.trials[0].Scope == Pair:
			return c.Finding
		case warning == nil && !c.Fails():
			warning = c.Finding
		}
	}
	return warning
}

// admits reports whether a finding of that kind can cause such a fault.
func (f fault) admits(cause record.Finding) bool {
	switch {
	case f.code == finding.NCCLNoGPUDirect:
		return cause.Code == finding.PeerMemoryMissing
	case cause.Gravity() == record.SeverityInfo, f.trials[0].Scope == Alone:
		return false
	case f.code == finding.NCCLNoRDMA, f.code == finding.MemlockLow:
		return cause.Fails() && cause.Code.Kind().Explains == finding.Errors
	case f.code == finding.Regression:
		return !slices.Contains(gravest(f.trials).baseline.Despite, cause.Code)
	}
	return f.code != finding.NCCLWrongData
}

var layerFixes = map[record.Layer]string{
	record.LayerHost:   "Check the host's NVLinks and clocks (nvidia-smi nvlink -s, nvidia-smi -q -d PERFORMANCE), and its fabric manager.",
	record.LayerSwitch: "Look at the switch: its buffers, PFC and ECN, and for other traffic. If the rails meet only above it, look at its uplinks too.",
	record.LayerFabric: "Look at the links between switches, which rdmarun validate tests one by one, and at adaptive routing, congestion control and other traffic.",
}

// layer says where the figure first falls, also in words. series are the run's tests of single ports.
func (f fault) layer(series []*record.Series, cause *record.Finding) (record.Layer, string) {
	switch f.trials[0].Scope {
	case Alone:
		return record.LayerHost, "; it falls among the host's own GPUs"
	case Switch:
		return record.LayerSwitch, "; it falls at the switch, since its hosts pass in pairs"
	case Cluster:
		return record.LayerFabric, "; it falls in the fabric, since smaller groups pass"
	case Job:
		return record.LayerFabric, "; it falls only when all GPUs form one job"
	case Pair:
		if f.contended {
			return record.LayerFabric, "; pairs that run at once seem to slow each other down, as on too few links between switches"
		}
	}
	hostTested, hostFailed := f.portTests(series, false)
	gpuTested, gpuFailed := f.portTests(series, true)
	switch {
	case hostFailed, cause != nil && cause.Fails() && cause.Code != finding.PeerMemoryMissing && !gpuFailed:
		return record.LayerHostMemory, "; it already falls from host memory"
	case gpuFailed, f.code == finding.NCCLNoGPUDirect:
		return record.LayerGPUMemory, "; it first falls with GPU memory"
	case gpuTested && hostTested:
		return record.LayerPair, "; it first falls in a pair, since the ports pass from host and GPU memory"
	case hostTested:
		return record.LayerPair, "; the ports pass from host memory, and could not be tested from GPU memory"
	}
	return record.LayerPair, ""
}

func (f fault) portTests(series []*record.Series, onGPUs bool) (tested, failed bool) {
	for _, s := range series {
		if s.Metric.Name != record.Bandwidth || !s.Judged || len(s.Best) == 0 || (s.Tests[0].Memory != "") != onGPUs {
			continue
		}
		for _, port := range f.ports() {
			for _, measure := range s.Metric.Measures {
				p := record.Participant{Port: port, Measure: measure}
				tested, failed = tested || len(s.TestsOf[p]) > 0, failed || len(s.TestsOf[p]) > 0 && !s.Passed(p)
			}
		}
	}
	return tested, failed
}
