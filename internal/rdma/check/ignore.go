package check

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Ignore is what a host is not to be blamed for.
type Ignore []Ignored

// Ignored is a finding's code, a port's id or "host/device".
type Ignored string

// TypeName names the type in a module's documentation.
func (*Ignored) TypeName() string { return "string" }

// Decode refuses a code that no check has.
func (i *Ignored) Decode(v any) error {
	text := strings.TrimSpace(value.Text(v))
	if _, err := finding.Parse(text, finding.Check); err != nil && !strings.Contains(text, "/") {
		return fmt.Errorf("%s is neither a check's code nor a port's id (HOST/DEVICE/PORT); %w", value.Repr(v), err)
	}
	*i = Ignored(text)
	return nil
}

func (i Ignore) covers(code finding.Code, port string) bool {
	return slices.ContainsFunc(i, func(entry Ignored) bool { return string(entry) == string(code) || entry.names(port) })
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

// Ignores has each host's Ignore.
type Ignores map[string]Ignore

// Covers reports whether a port or a host is not to be blamed. No culprit, which is "", is covered only if every host ignores the code.
func (x Ignores) Covers(code finding.Code, culprit string) bool {
	if culprit != "" {
		return x[record.HostOf(culprit)].covers(code, culprit)
	}
	for _, ignore := range x {
		if !ignore.covers(code, "") {
			return false
		}
	}
	return len(x) > 0
}

// Sift takes out of findings the culprits that are covered. It also returns the code of each finding that it took from.
func (x Ignores) Sift(findings []record.Finding) (kept []record.Finding, ignored []finding.Code) {
	for _, f := range findings {
		named := f.Named()
		if len(named) == 0 {
			named = []string{""}
		}
		left := lists.Filter(named, func(culprit string) bool { return !x.Covers(f.Code, culprit) })
		if len(left) < len(named) {
			ignored = append(ignored, f.Code)
		}
		if len(left) > 0 {
			kept = append(kept, f.Narrowed(left))
		}
	}
	return kept, ignored
}

// IgnoredFinding keeps a pass that rests on ignore from looking like any other.
func IgnoredFinding(codes []finding.Code) []record.Finding {
	if codes = lists.Distinct(codes); len(codes) == 0 {
		return nil
	}
	f := record.NewFinding(info, finding.Ignored, "found, and ignored as asked: "+finding.Join(codes, ", "))
	f.IgnoredCodes = codes
	return []record.Finding{f}
}
