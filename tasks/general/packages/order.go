package packages

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/text/answer"
	"rdmarun/transport"
)

// aptOrder is an apt-get command, such as dist-upgrade, that is simulated to see what it would do.
type aptOrder struct{ apt }

func (a aptOrder) observation() string {
	return captured("rehearsal", a.aptGet(append([]string{"--simulate"}, a.order...)...))
}

func (a aptOrder) work(said answer.Answer) (work, error) {
	output, status := readCaptured(said, "rehearsal")
	if status != 0 {
		return a.failedRehearsal(output, status)
	}
	var left work
	for line := range strings.Lines(output) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "Remv" || words[0] == "Purg":
			left.remove = append(left.remove, words[1])
		case words[0] == "Inst" && len(words) > 2 && strings.HasPrefix(words[2], "["):
			left.upgrade = append(left.upgrade, words[1])
		case words[0] == "Inst" || words[0] == "Conf" && !slices.Contains(left.names(), words[1]):
			left.install = append(left.install, words[1])
		}
	}
	for _, name := range left.upgrade {
		if slices.Contains(a.untouchable, name) {
			return left, fmt.Errorf("refusing to install %s: that would replace %s", strings.Join(a.order[2:], ", "), name)
		}
	}
	return left, nil
}

func (a aptOrder) commands(work) []string { return []string{a.aptGet(a.order...)} }

// failedRehearsal allows, in check mode, for a file or repository that is yet to come.
func (r request) failedRehearsal(output string, status int) (work, error) {
	if !r.checkMode {
		return work{}, errors.New(failureMessage(output, status))
	}
	return work{
		install:  []string{strings.Join(r.order, " ")},
		warnings: []string{"a real run fails unless an earlier task mends this: " + failureMessage(output, status)},
	}, nil
}

// dnfOrder is a dnf or yum command that is first answered with no, to see what it would do.
type dnfOrder struct{ dnf }

func (d dnfOrder) observation() string {
	return captured("rehearsal", transport.Quote(d.words(append([]string{"--assumeno"}, d.order...)...)...))
}

func (d dnfOrder) work(said answer.Answer) (work, error) {
	output, status := readCaptured(said, "rehearsal")
	table, _, resolved := strings.Cut(output, "\nTransaction Summary")
	if !resolved {
		if status != 0 {
			return d.failedRehearsal(output, status)
		}
		return work{}, nil
	}
	var left work
	var list *[]string
	for line := range strings.Lines(table) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case strings.HasPrefix(line, "  ") || name == "":
			// It continues a long row, or names what a package replaces.
		case strings.HasPrefix(line, " ") && list != nil:
			*list = append(*list, name)
		case strings.HasPrefix(line, "Downgrading") && !d.allowDowngrade:
			return left, errors.New("that would be a downgrade, which needs allow_downgrade")
		default:
			list = left.listFor(strings.ToLower(strings.TrimSpace(line)))
		}
	}
	return left, nil
}

// listFor returns the list for the rows below a heading, or nil if they are not packages that change.
func (w *work) listFor(heading string) *[]string {
	switch verb, _, _ := strings.Cut(strings.TrimSuffix(heading, ":"), " "); {
	case strings.HasSuffix(heading, "groups:") || !strings.HasSuffix(heading, ":"):
		return nil
	case verb == "installing" || verb == "downgrading" || verb == "enabling":
		return &w.install
	case verb == "upgrading" || verb == "updating":
		return &w.upgrade
	case verb == "removing":
		return &w.remove
	}
	return nil
}

func (d dnfOrder) commands(work) []string {
	return []string{transport.Quote(d.words(append([]string{"-y"}, d.order...)...)...)}
}

// zypperOrder is a zypper command that is first tried with --dry-run.
type zypperOrder struct{ zypper }

func (z zypperOrder) observation() string {
	return captured("rehearsal", fmt.Sprintf("ZYPP_LOCK_TIMEOUT=%d ", z.lockSeconds)+
		transport.Quote(z.words([]string{"--xmlout"}, z.order[0], append([]string{"--dry-run"}, z.order[1:]...))...))
}

func (z zypperOrder) work(said answer.Answer) (work, error) {
	const needsReboot, needsRestart, notFound = 102, 103, 104
	output, status := readCaptured(said, "rehearsal")
	var answer struct {
		Messages []string `xml:"message"`
		Summary  struct {
			Lists []struct {
				XMLName xml.Name
				Items   []struct {
					Name string `xml:"name,attr"`
				} `xml:"solvable"`
			} `xml:",any"`
		} `xml:"install-summary"`
	}
	if err := xml.Unmarshal([]byte(output), &answer); err != nil {
		return z.failedRehearsal(output, status)
	}
	if !slices.Contains([]int{0, needsReboot, needsRestart}, status) && (status != notFound || !z.remove) {
		return z.failedRehearsal(strings.Join(answer.Messages, "\n"), status)
	}
	var left work
	for _, list := range answer.Summary.Lists {
		into := map[string]*[]string{"to-install": &left.install, "to-remove": &left.remove}[list.XMLName.Local]
		if into == nil {
			into = &left.upgrade
		}
		for _, item := range list.Items {
			*into = append(*into, item.Name)
		}
	}
	return left, nil
}

func (z zypperOrder) commands(work) []string { return z.transaction(z.order[0], z.order[1:]) }
