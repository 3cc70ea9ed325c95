package packages

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/answer"
	"rdmarun/transport"
)

// dnf also stands for yum, which takes the same words.
type dnf struct {
	request
	program string
}

func (d dnf) words(more ...string) []string {
	return slices.Concat([]string{d.program}, d.options, more)
}

func (d dnf) observation() string {
	if d.latest {
		return d.rpmObservation() + captured("updates", transport.Quote(d.words("-q", "-y", "check-update")...))
	}
	return d.rpmObservation()
}

func (d dnf) work(said answer.Answer) (work, error) {
	const updatesAvailable = 100
	output, status := readCaptured(said, "updates")
	if d.latest && status != 0 && status != updatesAvailable {
		return work{}, errors.New("looking for updates: " + failureMessage(output, status))
	}
	output, _, _ = strings.Cut(output, "\nObsoleting")
	var outdated []string
	for line := range strings.Lines(output) {
		// A long row is wrapped, and what continues it is indented.
		first, _, _ := strings.Cut(line, " ")
		if dot := strings.LastIndex(first, "."); dot > 0 {
			outdated = append(outdated, first[:dot])
		}
	}
	return d.rpmWork(said, outdated), nil
}

func (d dnf) refreshCommand() string {
	return transport.Quote(d.words("-q", "-y", "clean", "expire-cache")...)
}

func (d dnf) commands(todo work) []string {
	var commands []string
	add := func(verb string, names []string) {
		if len(names) == 0 {
			return
		}
		// Without the option, removing a package takes its idle dependencies too.
		words := d.words("-y", "--setopt=clean_requirements_on_remove=0", verb)
		commands = append(commands, transport.Quote(slices.Concat(words, lists.Map(names, dashed))...))
	}
	add("remove", todo.remove)
	if len(todo.install) > 0 && !d.allowDowngrade {
		commands = append(commands, d.refuseDowngrade(todo.install))
	}
	add("install", todo.install)
	add("upgrade", todo.upgrade)
	return commands
}

// refuseDowngrade rehearses an install that may name a version, since dnf goes
// back to an older one without being asked twice.
func (d dnf) refuseDowngrade(specs []string) string {
	pinned := lists.Filter(lists.Map(specs, dashed), versioned.MatchString)
	if len(pinned) == 0 {
		return ":"
	}
	words := append(d.words("--assumeno", "install"), pinned...)
	return "case $(" + transport.Quote(words...) + ` 2>/dev/null) in *"
Downgrading:"*) echo "that would be a downgrade, which needs allow_downgrade" >&2; false ;; esac`
}

var versioned = regexp.MustCompile(`-\d`)

func (dnf) isLocked(transport.Result) bool { return false }
