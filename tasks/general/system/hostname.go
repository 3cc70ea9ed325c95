package system

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type hostnameArgs struct {
	Name string `arg:"name,required" doc:"The host's name."`
	Use  string `arg:"use" choices:"systemd,debian,redhat,sles,alpine,generic" doc:"Either way, hostnamectl is used where systemd runs, and /etc/hostname elsewhere."`
}

var hostName = regexp.MustCompile(`^[[:alnum:]]([\w.-]{0,62}[[:alnum:]])?$`)

func (a hostnameArgs) Validate() error {
	if !hostName.MatchString(a.Name) {
		return fmt.Errorf("%q is not a host name of at most 64 letters, digits, dots and dashes", a.Name)
	}
	return nil
}

func hostnameModule() *module.Module {
	return module.New(module.Info{
		Name:    "hostname",
		Summary: "Set the host's name, now and at boot.",
		Details: "It leaves /etc/hosts alone. It returns name, and renews the facts hostname, nodename, fqdn and domain.",
		Example: `- hostname:
    name: "{{ inventory_hostname }}"`,
	}, func(ctx context.Context, host *module.Host, args hostnameArgs) (module.Plan, error) {
		return converge.Sequence(ctx, host, converge.Looking(host, args.look), func(ctx context.Context) (module.Plan, error) {
			return planSetup(ctx, host, setupArgs{Subsets: []string{"!all"}, Filter: []string{"hostname", "nodename", "fqdn", "domain"}, Timeout: 2})
		})
	})
}

func (a hostnameArgs) look(ctx context.Context, work *converge.Work) error {
	const file = "/etc/hostname"
	seen, err := converge.Read(ctx, work.Host, converge.If(script.RunsSystemd+" && command -v hostnamectl", "systemd")+script.Section("name")+"uname -n", file)
	if err != nil {
		return err
	}
	work.Result.Values = value.NewDict("name", a.Name)
	running, kept := seen.Line("name"), strings.Join(converge.Words(comments.ReplaceAllString(seen.Files[file], "")), " ")
	if running == a.Name && kept == a.Name {
		return nil
	}
	work.Diff("hostname", "now: "+running+"\nat boot: "+kept, "now: "+a.Name+"\nat boot: "+a.Name)
	if seen.Has("systemd") {
		work.Command("the name is "+running, "setting the name", transport.Quote("hostnamectl", "--no-ask-password", "--static", "--transient", "set-hostname", a.Name))
		return nil
	}
	work.Command("the name is "+running, "setting the name", transport.Quote("hostname", a.Name))
	return work.Write(ctx, seen, converge.File{Path: file, Text: a.Name + "\n"})
}

var comments = regexp.MustCompile(`#.*`)
