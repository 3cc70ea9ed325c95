package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
)

// Codes lists the codes of the findings that can be ignored.
func Codes() []string {
	return strings.Fields(`acs_enabled cpu_governor device_missing driver_mismatch ecn_mismatch
		firmware_mismatch firmware_pending_reset gid_mismatch gid_missing iommu_enabled link_degraded link_errors
		memlock_low mtu_low mtu_mismatch no_subnet_manager numa_mismatch numa_unknown pcie_degraded pcie_limited
		peer_memory_missing perftest_mismatch perftest_missing pfc_mismatch port_down roce_mode_mismatch
		tos_lossy tos_mismatch trust_mismatch`)
}

// Ignore is what a host is not to be blamed for.
type Ignore []Ignored

// Ignored is a finding's code, a port's id or "host/device".
type Ignored string

// TypeName names the type in a module's documentation.
func (*Ignored) TypeName() string { return "string" }

// Decode refuses a code that no check has.
func (i *Ignored) Decode(v any) error {
	text := strings.TrimSpace(value.Text(v))
	if !strings.Contains(text, "/") && !slices.Contains(Codes(), text) {
		return fmt.Errorf("%s is neither a check's code nor a port's id; %s", value.Repr(v),
			cmp.Or(source.Suggest(text, Codes()), "an id is HOST/DEVICE/PORT, and the codes are "+strings.Join(Codes(), ", ")))
	}
	*i = Ignored(text)
	return nil
}

// covers takes "" for a finding that names no port.
func (i Ignore) covers(code, port string) bool {
	return slices.ContainsFunc(i, func(entry Ignored) bool { return string(entry) == code || entry.names(port) })
}

func (i Ignored) names(port string) bool {
	rest, found := strings.CutPrefix(port, string(i))
	return found && strings.Contains(string(i), "/") && (rest == "" || rest[0] == '/')
}

// Strays returns the ids that name the host, but none of its ports.
func (h *Host) Strays() []Ignored {
	return lists.Filter(h.Ignore, func(entry Ignored) bool {
		for _, port := range h.Ports {
			if entry.names(port.ID()) {
				return false
			}
		}
		return strings.HasPrefix(string(entry), h.Name+"/")
	})
}

// Sift takes out of findings the culprits that their hosts ignore. A finding
// without culprits goes only if every host ignores its code. It also returns
// the code of each finding that it took from.
func Sift(findings []record.Finding, byHost map[string]Ignore) (kept []record.Finding, ignored []string) {
	for _, finding := range findings {
		left := finding
		left.Ports = lists.Filter(finding.Ports, func(port string) bool { return !byHost[record.HostOf(port)].covers(finding.Code, port) })
		owners := map[string]bool{}
		for _, port := range left.Ports {
			owners[record.HostOf(port)] = true
		}
		left.Hosts = lists.Filter(finding.Hosts, func(host string) bool {
			return owners[host] || len(finding.Ports) == 0 && !byHost[host].covers(finding.Code, "")
		})
		gone := len(left.Hosts) == 0 && (len(finding.Hosts) > 0 || allIgnore(byHost, finding.Code))
		if gone || len(left.Hosts)+len(left.Ports) < len(finding.Hosts)+len(finding.Ports) {
			ignored = append(ignored, finding.Code)
		}
		if !gone {
			kept = append(kept, left)
		}
	}
	return kept, ignored
}

func allIgnore(byHost map[string]Ignore, code string) bool {
	for _, ignore := range byHost {
		if !ignore.covers(code, "") {
			return false
		}
	}
	return len(byHost) > 0
}

func (q *checker) ignores(c complaint) bool {
	switch {
	case c.port != nil:
		return q.hostOf(c.port).Ignore.covers(c.code, c.port.ID())
	case c.host != "":
		return q.byName[c.host].Ignore.covers(c.code, "")
	}
	return !slices.ContainsFunc(q.hosts, func(host *Host) bool { return !host.Ignore.covers(c.code, "") })
}

// IgnoredFinding keeps a pass that rests on ignore from looking like any other.
func IgnoredFinding(codes []string) []record.Finding {
	if len(codes) == 0 {
		return nil
	}
	return []record.Finding{{
		Severity: info, Code: "ignored", Summary: "found, and ignored as asked: " + strings.Join(lists.Distinct(codes), ", "),
		Fix: "Take them out of ignore to see them.",
	}}
}
