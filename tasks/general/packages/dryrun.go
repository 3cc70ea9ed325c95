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

// aptDryRun is an apt-get command, such as dist-upgrade, that is simulated to see what it would do.
type aptDryRun struct{ apt }

func (a aptDryRun) observation() string {
	return captured("dry run", a.aptGet(append([]string{"--simulate"}, a.subcommand...)...))
}

func (a aptDryRun) work(said answer.Answer) (work, error) {
	output, status := readCaptured(said, "dry run")
	if status != 0 {
		return a.failedDryRun(output, status)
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
			return left, fmt.Errorf("refusing to install %s: that would replace %s", strings.Join(a.subcommand[2:], ", "), name)
		}
	}
	return left, nil
}

func (a aptDryRun) commands(work) []string { return []string{a.aptGet(a.subcommand...)} }

// failedDryRun allows, in check mode, for a file or repository that is yet to come.
func (r request) failedDryRun(output string, status int) (work, error) {
	if !r.checkMode {
		return work{}, errors.New(failureMessage(output, status))
	}
	return work{
		install:  []string{strings.Join(r.subcommand, " ")},
		warnings: []string{"a real run fails unless an earlier task fixes this: " + failureMessage(output, status)},
	}, nil
}

// zypperDryRun is a zypper command that is first tried with --dry-run.
type zypperDryRun struct{ zypper }

func (z zypperDryRun) observation() string {
	return captured("dry run", fmt.Sprintf("ZYPP_LOCK_TIMEOUT=%d ", z.lockSeconds)+
		transport.Quote(z.words([]string{"--xmlout"}, z.subcommand[0], append([]string{"--dry-run"}, z.subcommand[1:]...))...))
}

func (z zypperDryRun) work(said answer.Answer) (work, error) {
	const needsReboot, needsRestart, notFound = 102, 103, 104
	output, status := readCaptured(said, "dry run")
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
		return z.failedDryRun(output, status)
	}
	if !slices.Contains([]int{0, needsReboot, needsRestart}, status) && (status != notFound || !z.remove) {
		return z.failedDryRun(strings.Join(answer.Messages, "\n"), status)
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

func (z zypperDryRun) commands(work) []string {
	return z.transaction(z.subcommand[0], z.subcommand[1:])
}
