package kernel

import (
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
)

type blacklistArgs struct {
	Name  string `arg:"name,required" doc:"The kernel module."`
	State string `arg:"state" default:"present" choices:"present,absent" doc:"Whether the file blacklists it."`
	File  string `arg:"blacklist_file" default:"/etc/modprobe.d/blacklist-ansible.conf" doc:"The file."`
}

func (a blacklistArgs) Validate() error {
	if !moduleName.MatchString(a.Name) {
		return fmt.Errorf("%q is not the name of a kernel module", a.Name)
	}
	return oneLine(a.File)
}

func blacklistModule() *module.Module {
	return module.New(module.Info{
		Name:    "kernel_blacklist",
		Summary: "Keep a kernel module from being loaded for its hardware.",
		Details: "It neither unloads the module nor rebuilds the initramfs. It returns name, state, filename, lines and is_blacklisted.",
		Example: `- kernel_blacklist:
    name: nouveau`,
	}, converge.Planner(blacklistArgs.look))
}

func (a blacklistArgs) look(ctx context.Context, work *converge.Work) error {
	file := script.Operand(a.File)
	seen, err := converge.Read(ctx, work.Host, "", script.Path(file))
	if err != nil {
		return err
	}
	work.Result.Values = value.NewDict("name", a.Name, "state", a.State, "filename", a.File, "is_blacklisted", a.State == "present")
	before := seen.Files[file]
	text := converge.Without(before, func(line string) bool { return slices.Equal(converge.Words(line), []string{"blacklist", a.Name}) })
	if a.State == "present" && text != before {
		text = before
	} else if a.State == "present" {
		text = converge.Append(text, "blacklist "+a.Name)
	}
	if work.Result.Set("lines", script.Lines(text)); text == before {
		return nil
	}
	return work.Write(ctx, seen, converge.File{Path: file, Text: text})
}
