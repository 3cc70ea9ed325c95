package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type alternativesArgs struct {
	Name     string `arg:"name,required" doc:"The generic name."`
	Path     string `arg:"path,required" doc:"The real file."`
	Link     string `arg:"link" doc:"The link that leads to it. It is needed for a new name, and on RHEL for a new path."`
	Priority *int   `arg:"priority" doc:"Its priority, which is 50 for a new one."`
	State    string `arg:"state" default:"selected" choices:"present,selected,auto,absent" doc:"present only offers it, selected chooses it, and auto leaves the choice to the priorities."`
}

func (a alternativesArgs) Validate() error {
	if strings.HasPrefix(a.Name, "-") || !strings.HasPrefix(a.Path, "/") || !strings.HasPrefix(cmp.Or(a.Link, "/"), "/") {
		return errors.New("name cannot start with -, and path and link must be absolute")
	}
	return nil
}

func alternativesModule() *module.Module {
	return module.New(module.Info{
		Name:    "alternatives",
		Summary: "Offer or choose one of several programs of the same name.",
		Details: "It uses update-alternatives, and reads the result back.",
		Example: `- alternatives:
    name: mpirun
    link: /usr/bin/mpirun
    path: /opt/hpcx/ompi/bin/mpirun`,
		Unsupported: []string{"family", "slaves", "subcommands"},
	}, converge.Planner(alternativesArgs.look))
}

// These fit both dpkg's and chkconfig's --display.
var (
	manualMode    = regexp.MustCompile(`(?m)^\S+ - (status is )?manual`)
	currentChoice = regexp.MustCompile(`(?m)^\s*link currently points to (.*)$`)
	genericLink   = regexp.MustCompile(`(?m)^\s*link \S+ is (/.*)$`)
)

func (a alternativesArgs) look(ctx context.Context, work *converge.Work) error {
	seen, err := converge.Read(ctx, work.Host, converge.If("[ -e "+script.Path(a.Path)+" ]", "exists")+script.Section("display")+
		transport.Quote("update-alternatives", "--display", a.Name)+" || [ $? -le 2 ] || exit")
	if err != nil {
		return err
	}
	display := seen.Text("display")
	offer := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(strings.ToValidUTF8(a.Path, "")) + ` - (?:family \S+ )?priority (-?\d+)`)
	priority := script.Capture(offer, display)
	run := func(before, after string, words ...string) {
		work.Diff("alternative "+a.Name, before, after)
		work.Command(a.Name+" has "+before, "changing the alternative "+a.Name, "update-alternatives "+transport.Quote(words...))
	}
	if a.State == "absent" {
		if priority != "" {
			run(a.Path, "", "--remove", a.Name, a.Path)
		}
		return nil
	}
	wanted := cmp.Or(priority, "50")
	if a.Priority != nil {
		wanted = strconv.Itoa(*a.Priority)
	}
	if link := cmp.Or(a.Link, script.Capture(genericLink, display)); wanted != priority {
		if link == "" {
			return fmt.Errorf("link is needed to add %s", a.Path)
		}
		if !seen.Has("exists") {
			err = work.Missing(fmt.Errorf("%s does not exist", a.Path))
		}
		run("priority "+cmp.Or(priority, "none"), "priority "+wanted, "--install", link, a.Name, a.Path, wanted)
	}
	// Adding a path may itself change what is chosen.
	switch current := script.Capture(currentChoice, display); {
	case a.State == "selected" && (current != a.Path || work.Pending()):
		run(cmp.Or(current, "no choice"), a.Path, "--set", a.Name, a.Path)
	case a.State == "auto" && manualMode.MatchString(display):
		run("manual mode", "auto mode", "--auto", a.Name)
	}
	return err
}
