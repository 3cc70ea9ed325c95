package system

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type timezoneArgs struct {
	Name string `arg:"name,required" doc:"The zone, as in Europe/Helsinki."`
}

var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[\w+-]+)*$`)

func (a timezoneArgs) Validate() error {
	if !zoneName.MatchString(a.Name) {
		return fmt.Errorf("%q is not the name of a time zone", a.Name)
	}
	return nil
}

func timezoneModule() *module.Module {
	return module.New(module.Info{
		Name:    "timezone",
		Summary: "Set the host's time zone.",
		Details: "It uses timedatectl where systemd runs, and otherwise links /etc/localtime. /etc/timezone follows, if the host has one. Restart cron afterwards.",
		Example: `- timezone:
    name: Etc/UTC`,
		Unsupported: []string{"hwclock", "rtc"},
	}, func(ctx context.Context, host *module.Host, args timezoneArgs) (module.Plan, error) {
		return converge.Sequence(ctx, host, converge.Looking(host, args.lookAtLink), converge.Looking(host, args.lookAtName))
	})
}

func (a timezoneArgs) lookAtLink(ctx context.Context, work *converge.Work) error {
	zone := transport.Quote("/usr/share/zoneinfo/" + a.Name)
	seen, err := converge.Read(ctx, work.Host, converge.If(script.RunsSystemd+" && command -v timedatectl", "systemd")+
		converge.If("[ -f "+zone+" ]", "known")+script.Section("link")+"readlink /etc/localtime")
	if err != nil {
		return err
	}
	if !seen.Has("known") {
		if err := work.Missing(fmt.Errorf("the host has no time zone %s", a.Name)); err != nil {
			return err
		}
	}
	_, old, _ := strings.Cut(seen.Line("link"), "zoneinfo/")
	if old == a.Name {
		return nil
	}
	command := "ln -sfn " + zone + " /etc/localtime"
	if seen.Has("systemd") {
		command = transport.Quote("timedatectl", "--no-ask-password", "set-timezone", a.Name)
	}
	work.Diff("time zone", old, a.Name)
	work.Command("the time zone is "+old, "setting the time zone", command)
	return nil
}

func (a timezoneArgs) lookAtName(ctx context.Context, work *converge.Work) error {
	const file = "/etc/timezone"
	seen, err := converge.Read(ctx, work.Host, "", file)
	if text, exists := seen.Files[file]; err != nil || !exists || strings.TrimSpace(text) == a.Name {
		return err
	}
	return work.Write(ctx, seen, converge.File{Path: file, Text: a.Name + "\n"})
}
