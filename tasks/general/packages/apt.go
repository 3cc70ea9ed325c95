package packages

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type apt struct{ request }

const dpkgOption = "Dpkg::Options::=--"

// deb is a package that dpkg has files of.
type deb struct {
	name, architecture, version string
	// whole is false of a package that was left half installed.
	whole    bool
	provides []string
}

func (a apt) aptGet(words ...string) string {
	options := script.Argv{"apt-get", "-q", "-y"}
	hasDpkgOptions := slices.ContainsFunc(a.options, func(word string) bool { return strings.HasPrefix(word, dpkgOption) })
	options.AddIf(!hasDpkgOptions, "-o", dpkgOption+"force-confdef", "-o", dpkgOption+"force-confold")
	// Otherwise apt takes a misspelt name with a dot or a plus for a regular expression.
	options.AddIf(!slices.ContainsFunc(slices.Concat(a.names, a.subcommand), hasWildcard), "-o", "APT::Cmd::Pattern-Only=true")
	options.AddIf(a.allowDowngrade, "--allow-downgrades")
	return transport.Quote(slices.Concat(options, a.options, words)...)
}

// needsSimulation is true when dpkg's own records cannot tell what there is to do.
func (a apt) needsSimulation() bool {
	return a.latest || slices.ContainsFunc(a.names, func(spec string) bool {
		name, _, _ := strings.Cut(spec, "=")
		return hasWildcard(name)
	})
}

func (a apt) installWords(names []string) []string {
	words := script.Argv{"install"}
	// --no-upgrade would also hold back a package whose version is given.
	words.AddIf(!a.latest && !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "=") }) && slices.ContainsFunc(names, hasWildcard), "--no-upgrade")
	return slices.Concat(words, []string{"--"}, names)
}

func (a apt) observation() string {
	text := script.Section("native") + "dpkg --print-architecture || exit\n" + script.Section("installed") +
		`listing=$(dpkg-query -W -f='${Package}\t${Architecture}\t${Version}\t${Status}\t${Provides}\n') || exit` + "\n" + `printf '%s\n' "$listing"` + "\n"
	if a.remove || len(a.names) == 0 {
		return text
	}
	simulation := captured("simulation", a.aptGet(append([]string{"--simulate"}, a.installWords(a.names)...)...))
	if a.needsSimulation() || a.checkMode {
		return text + simulation
	}
	// Only apt knows whether a name that some package provides is also a package.
	provided := lists.Map(a.names, func(name string) string { return "*[[:blank:]]" + transport.Quote(name) + "[![:alnum:].+-]*" })
	return text + `case "$listing " in ` + strings.Join(provided, "|") + ")\n" + simulation + "esac\n"
}

// parseDebs lists the remains of removed packages too, if asked.
func parseDebs(listing string, remains bool) []deb {
	var debs []deb
	for line := range strings.SplitSeq(listing, "\n") {
		fields := strings.Split(line, "\t")
		if len(fields) != 5 || strings.HasSuffix(fields[3], " not-installed") || !remains && strings.HasSuffix(fields[3], " config-files") {
			continue
		}
		found := deb{name: fields[0], architecture: fields[1], version: fields[2], whole: strings.HasSuffix(fields[3], " ok installed") || strings.Contains(fields[3], " triggers-")}
		for provided := range strings.SplitSeq(fields[4], ",") {
			name, _, _ := strings.Cut(strings.TrimSpace(provided), " ")
			found.provides = append(found.provides, name)
		}
		debs = append(debs, found)
	}
	return debs
}

// matchDebs returns the packages that name[:architecture][=version|/release] means.
func matchDebs(debs []deb, spec, native string) []deb {
	name, version, pinned := strings.Cut(spec, "=")
	name, _, _ = strings.Cut(name, "/")
	name, architecture, _ := strings.Cut(name, ":")
	isName, isVersion := matcher(name), matcher(version)
	return lists.Filter(debs, func(d deb) bool {
		fits := d.architecture == architecture || d.architecture == "all" || architecture == "" && d.architecture == native
		return isName(d.name) && fits && (!pinned || isVersion(d.version))
	})
}

func (a apt) work(said answer.Answer) (work, error) {
	debs, native := parseDebs(said.Text("installed"), a.remove && a.purge), said.Line("native")
	var left work
	for _, spec := range a.names {
		matches := matchDebs(debs, spec, native)
		if a.remove {
			for _, d := range matches {
				left.remove = append(left.remove, d.name+":"+d.architecture)
			}
			continue
		}
		provided := len(matches) == 0 && !strings.Contains("\n"+said.Text("simulation"), "\nInst "+spec+" ") &&
			slices.ContainsFunc(debs, func(d deb) bool { return d.whole && slices.Contains(d.provides, spec) })
		if !provided && !slices.ContainsFunc(matches, func(d deb) bool { return d.whole }) {
			left.install = append(left.install, spec)
		}
	}
	if a.remove || len(a.names) == 0 || len(left.install) == 0 && !a.needsSimulation() {
		return left, nil
	}
	return a.addSimulation(left, said)
}

func (a apt) addSimulation(left work, said answer.Answer) (work, error) {
	output, status := readCaptured(said, "simulation")
	switch {
	case status > 0 && a.checkMode && len(left.install) > 0:
		left.warnings = append(left.warnings, "a real run fails unless an earlier task fixes this: "+failureMessage(output, status))
	case status > 0:
		return left, errors.New(failureMessage(output, status))
	}
	var incoming []string
	for line := range strings.Lines(output) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "Inst" {
			name, _, _ := strings.Cut(words[1], ":")
			incoming = append(incoming, name)
		}
	}
	for _, spec := range a.names {
		name := spec[:strings.IndexAny(spec+"=", "=:/")]
		switch {
		case slices.Contains(left.install, spec) || !slices.ContainsFunc(incoming, matcher(name)):
		case a.latest:
			left.upgrade = append(left.upgrade, spec)
		case hasWildcard(name):
			left.install = append(left.install, spec)
		}
	}
	return left, nil
}

func (a apt) refreshCommand() string { return a.aptGet("update") }

func (a apt) commands(todo work) []string {
	if a.remove {
		return []string{a.aptGet(append([]string{"remove", "--"}, todo.remove...)...)}
	}
	return []string{a.aptGet(a.installWords(todo.names())...)}
}

// A user who may not take the lock at all is told "Could not open lock file".
func (apt) isLocked(ran transport.Result) bool {
	return bytes.Contains(ran.Stderr, []byte("Could not get lock")) || bytes.Contains(ran.Stderr, []byte("locked by another process"))
}
