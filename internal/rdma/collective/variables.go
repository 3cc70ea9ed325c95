package collective

import (
	"maps"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// Variables are settings of a rank's environment, by name.
type Variables map[string]string

// ParseVariables reads nccl.conf as NCCL does: nothing is trimmed or unquoted, and the first setting of a name holds.
func ParseVariables(text string) Variables {
	variables := Variables{}
	for line := range strings.Lines(text) {
		name, setting, found := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		if _, set := variables[name]; found && !set && !strings.HasPrefix(strings.TrimSpace(name), "#") {
			variables[name] = setting
		}
	}
	return variables
}

// Over returns both sets, with these where both have a name.
func (v Variables) Over(others Variables) Variables {
	all := Variables{}
	maps.Copy(all, others)
	maps.Copy(all, v)
	return all
}

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|(^|_)((api)?key|auth|pass)(_|$)`)
	urlLogin   = regexp.MustCompile(`://[^/\s]+@`)
)

// IsSecret goes by a variable's name, and by a login in a URL, as a proxy's has.
func IsSecret(name, setting string) bool {
	return secretName.MatchString(name) || urlLogin.MatchString(setting)
}

// Masked withholds the secrets.
func (v Variables) Masked() Variables {
	masked := maps.Clone(v)
	for name, setting := range masked {
		if IsSecret(name, setting) {
			masked[name] = record.Withheld
		}
	}
	return masked
}

// Words returns NAME=value, in order.
func (v Variables) Words() []string {
	return lists.Map(slices.Sorted(maps.Keys(v)), func(name string) string { return name + "=" + v[name] })
}

// Environment returns the variables that a host's ranks get, beyond those of its nccl.conf. What the site has set
// is left as jobs will meet it, unless it would spoil the measurement. What the user gives wins over both.
func (h *Host) Environment(scope Scope) Variables {
	known := Variables{"NCCL_IB_HCA": "=" + strings.Join(lists.Map(h.Ports, func(p *rdma.Port) string { return p.Device + ":" + strconv.Itoa(p.Number) }), ",")}
	if h.Interface != "" {
		known["NCCL_SOCKET_IFNAME"] = "=" + h.Interface
	}
	if qos := h.Ports[0].QoS; qos.TrafficClass() != 0 {
		known["NCCL_IB_TC"] = strconv.Itoa(qos.TrafficClass())
	}
	if priority, set := h.Ports[0].QoS.Priority(); set && h.Ports[0].QoS.Trust == "pcp" {
		known["NCCL_IB_SL"] = strconv.Itoa(priority)
	}
	maps.DeleteFunc(known, func(name, _ string) bool { return h.Config[name] != "" })
	return h.Given.Over(h.measuring(scope).Over(h.Login.Over(known)))
}

func (h *Host) measuring(scope Scope) Variables {
	// On standard output the log would cut the table's rows.
	v := Variables{"NCCL_DEBUG": "WARN", "NCCL_DEBUG_FILE": "/dev/stderr"}
	if scope == Pair {
		v["NCCL_DEBUG"], v["NCCL_DEBUG_SUBSYS"] = "INFO", "INIT,NET,ENV"
	}
	if !scope.network() {
		return v
	}
	// Each GPU forms a ring with its peers on the other hosts, so only the network carries data.
	// A build that cannot split has one ring, which its slowest port holds back too.
	v["NCCL_ALGO"], v["NCCL_MNNVL_ENABLE"] = "Ring", "0"
	switch {
	case h.Ranks == 1:
	case bits.OnesCount(uint(h.Ranks)) == 1:
		v["NCCL_TESTS_SPLIT_MASK"] = "0x" + strconv.FormatInt(int64(h.Ranks-1), 16)
	default:
		v["NCCL_TESTS_SPLIT"] = "MOD " + strconv.Itoa(h.Ranks)
	}
	return v
}

// PortsIn returns the ports that a value of NCCL_IB_HCA selects.
func PortsIn(ports []*rdma.Port, selection string) []*rdma.Port {
	selection, excludes := strings.CutPrefix(selection, "^")
	selection, exact := strings.CutPrefix(selection, "=")
	return lists.Filter(ports, func(port *rdma.Port) bool {
		return selection == "" || excludes != slices.ContainsFunc(strings.Split(selection, ","), func(entry string) bool {
			parts := append(strings.Split(entry, ":"), "")
			named := port.Device == parts[0] || !exact && parts[0] != "" && strings.HasPrefix(port.Device, parts[0])
			return named && (parts[1] == "" || parts[1] == strconv.Itoa(port.Number))
		})
	})
}

// ComputePorts leaves out the ports for storage, which would lower the threshold: those of the link layer that
// carries less, since NCCL cannot mix the two, and the slower ones if each GPU has a faster.
func ComputePorts(ports []*rdma.Port, gpus int) []*rdma.Port {
	sums, fastest := map[bool]float64{}, map[bool]float64{}
	for _, port := range ports {
		is := port.LinkLayer == rdma.InfiniBand
		sums[is], fastest[is] = sums[is]+port.Rate.Gbps, max(fastest[is], port.Rate.Gbps)
	}
	infiniBand := sums[true] > 0 && sums[true] >= sums[false]
	ports = lists.Filter(ports, func(port *rdma.Port) bool { return len(sums) == 1 || (port.LinkLayer == rdma.InfiniBand) == infiniBand })
	if fast := lists.Filter(ports, func(port *rdma.Port) bool { return port.Rate.Gbps == fastest[infiniBand] }); len(fast) >= max(gpus, 1) {
		return fast
	}
	return ports
}

// CompareConfigs warns of an /etc/nccl.conf that differs among hosts with the same ports.
func CompareConfigs(hosts []*Host) (findings []record.Finding) {
	names := func(some []*Host) []string { return lists.Map(some, func(h *Host) string { return h.Name }) }
	for _, peers := range lists.GroupBy(hosts, func(h *Host) string { return h.Kind + strings.Join(lists.Map(h.Ports, (*rdma.Port).Name), " ") }) {
		versions := lists.GroupBy(peers, func(h *Host) string { return strings.Join(h.SystemConfig.Words(), "\n") })
		slices.SortStableFunc(versions, func(a, b []*Host) int { return len(b) - len(a) })
		usual := versions[0]
		for _, odd := range versions[1:] {
			evidence := differences(odd[0].SystemConfig, usual[0].SystemConfig, hostlist.Fold(names(odd)), hostlist.Fold(names(usual)))
			f := record.Accuse(record.SeverityWarn, finding.NCCLConfigMismatch, names(odd), "/etc/nccl.conf differs from that of its peers", evidence...)
			if len(odd) == len(usual) {
				f = f.Naming(slices.Concat(names(usual), names(odd)))
			}
			f.Readings.Collective = record.AnyCollective
			findings = append(findings, f)
		}
	}
	return findings
}

func differences(ours, theirs Variables, us, them string) (lines []string) {
	shown := func(v Variables, name string) string {
		if _, set := v[name]; !set {
			return "not set"
		}
		return strconv.Quote(v.Masked()[name])
	}
	for _, name := range slices.Sorted(maps.Keys(ours.Over(theirs))) {
		if ours[name] != theirs[name] || shown(ours, name) != shown(theirs, name) {
			lines = append(lines, name+" is "+shown(ours, name)+" on "+us+", and "+shown(theirs, name)+" on "+them)
		}
	}
	return rdma.Abridge(lines, rdma.MostEvidence)
}
