package packages

import (
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// rpm is an installed package.
type rpm struct{ name, epoch, version, release, architecture string }

func (p rpm) String() string {
	return p.name + "-" + p.version + "-" + p.release + "." + p.architecture
}

// spellings returns the ways in which a user may name the package.
func (p rpm) spellings() []string {
	all := []string{p.name, p.name + "." + p.architecture}
	for _, version := range []string{p.version, p.epoch + ":" + p.version} {
		stem := p.name + "-" + version
		all = append(all, stem, stem+"."+p.architecture, stem+"-"+p.release, stem+"-"+p.release+"."+p.architecture)
	}
	return all
}

func dashed(spec string) string { return strings.Replace(spec, "=", "-", 1) }

func (r request) rpmObservation() string {
	text := script.Section("installed") + `rpm -qa --nodigest --nosignature --qf '%{NAME} %{EPOCHNUM} %{VERSION} %{RELEASE} %{ARCH}\n' || exit` + "\n"
	if r.remove {
		return text
	}
	return text + "for name in " + transport.Quote(r.names...) + "; do\n" + `section "provides $name"` + "\n" +
		`rpm -q --nodigest --nosignature --qf 'by %{NAME}\n' --whatprovides "$name" 2>/dev/null` + "\ndone\n"
}

// rpmWork is given the names of the packages that have updates.
func (r request) rpmWork(said answer.Answer, outdated []string) work {
	var installed []rpm
	for line := range strings.Lines(said.Text("installed")) {
		if f := strings.Fields(line); len(f) == 5 {
			installed = append(installed, rpm{f[0], f[1], f[2], f[3], f[4]})
		}
	}
	var left work
	for _, spec := range r.names {
		var names []string
		isMeant := matcher(dashed(spec))
		for _, p := range installed {
			if slices.ContainsFunc(p.spellings(), isMeant) {
				if names = append(names, p.name); r.remove {
					left.remove = append(left.remove, p.String())
				}
			}
		}
		if len(names) == 0 {
			names = providers(said.Text("provides " + spec))
		}
		if len(names) == 0 && !r.remove && !r.onlyUpgrade {
			left.install = append(left.install, spec)
		}
		left.upgrade = append(left.upgrade, lists.Filter(names, func(name string) bool { return slices.Contains(outdated, name) })...)
	}
	left.upgrade = slices.Compact(left.upgrade)
	return left
}

func providers(answer string) []string {
	var names []string
	for line := range strings.Lines(answer) {
		if name, ok := strings.CutPrefix(line, "by "); ok {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}
