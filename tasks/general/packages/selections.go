package packages

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/transport"
)

type selectionArgs struct {
	Name      string `arg:"name,required" doc:"A package that dpkg knows."`
	Selection string `arg:"selection,required" choices:"install,hold,deinstall,purge" doc:"What is wanted of it. hold keeps it at its version."`
}

var debianName = regexp.MustCompile(`^[[:alnum:]][\w.+:-]*$`)

func (a selectionArgs) Validate() error {
	if !debianName.MatchString(a.Name) {
		return fmt.Errorf("%q is not the name of one package", a.Name)
	}
	return nil
}

func selectionsModule() *module.Module {
	return module.New(module.Info{
		Name:    "dpkg_selections",
		Summary: "Hold or release a Debian package.",
		Details: "It installs and removes nothing. It returns before and after.",
		Example: `- dpkg_selections:
    name: linux-image-generic
    selection: hold`,
	}, converge.Planner(selectionArgs.look))
}

func (a selectionArgs) look(ctx context.Context, work *converge.Work) error {
	output, err := work.Host.Output(ctx, "reading dpkg's selections", transport.Quote("dpkg", "--get-selections", a.Name))
	if err != nil {
		return err
	}
	before := "not present"
	if words := strings.Fields(output); len(words) >= 2 {
		before = words[1]
	} else if err := work.Missing(fmt.Errorf("dpkg does not know the package %s", a.Name)); err != nil {
		return err
	}
	work.Result.Values = value.NewDict("before", before, "after", a.Selection)
	if before != a.Selection {
		work.Diff(a.Name, before, a.Selection)
		work.Command(a.Name+" is selected to "+before, "selecting "+a.Name, transport.Quote("echo", a.Name, a.Selection)+" | dpkg --set-selections")
	}
	return nil
}
