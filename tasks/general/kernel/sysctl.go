package kernel

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type sysctlArgs struct {
	Name         string  `arg:"name,required" aliases:"key" doc:"The kernel parameter, as in net.core.rmem_max."`
	Value        *string `arg:"value" aliases:"val" doc:"Its value. A boolean is 1 or 0."`
	State        string  `arg:"state" default:"present" choices:"present,absent" doc:"Whether the file sets it. Removing it leaves the running kernel's value."`
	File         string  `arg:"sysctl_file,expand" default:"/etc/sysctl.conf" doc:"The file that keeps the setting."`
	Reload       bool    `arg:"reload" default:"true" doc:"Load the whole file with sysctl -p if it or the running value differs."`
	Set          bool    `arg:"sysctl_set" doc:"Set the running value, even without reload."`
	IgnoreErrors bool    `arg:"ignoreerrors" doc:"Allow parameters that the running kernel does not have."`
}

var sysctlName = regexp.MustCompile(`^\w[\w:@+-]*([./][\w:@+-]+)+$`)

func (a sysctlArgs) Validate() error {
	switch {
	case RefuseInvented(a.Name) != nil:
		return RefuseInvented(a.Name)
	case !sysctlName.MatchString(a.Name):
		return fmt.Errorf("%q is not the name of a kernel parameter", a.Name)
	case a.State == "present" && a.value() == "":
		return errors.New("state: present needs a value")
	}
	return oneLine(a.value(), a.File)
}

func (a sysctlArgs) value() string {
	if a.Value == nil {
		return ""
	}
	switch text := strings.TrimSpace(*a.Value); strings.ToLower(text) {
	case "true", "yes", "on":
		return "1"
	case "false", "no", "off":
		return "0"
	default:
		return text
	}
}

func sysctlModule() *module.Module {
	return module.New(module.Info{
		Name:    "sysctl",
		Summary: "Set a kernel parameter, now and at boot.",
		Details: "The kernel gets the value before the file does, so one that it rejects is not kept. " +
			"It warns if the file is not read at boot, or if a later file sets another value.",
		Example: `- sysctl:
    name: net.ipv4.conf.all.arp_ignore
    value: 1
    sysctl_file: /etc/sysctl.d/90-fabric.conf`,
	}, converge.Planner(sysctlArgs.look))
}

// Sysctl returns the stage that sets a parameter now, and in file for the next boot.
func Sysctl(host *module.Host, file, name, value string) converge.Stage {
	return converge.Looking(host, sysctlArgs{Name: name, Value: &value, State: "present", File: file, Set: true}.look)
}

// procPath returns a parameter's path below /proc/sys. In the dotted form, a
// slash stands for a dot in an interface's name.
func procPath(name string) string {
	if at := strings.IndexAny(name, "./"); at >= 0 && name[at] == '/' {
		return name
	}
	return strings.NewReplacer(".", "/", "/", ".").Replace(name)
}

// isSetBy reports whether a line of a file sets the parameter.
func (a sysctlArgs) isSetBy(line string) bool {
	key, _, ok := strings.Cut(line, "=")
	return ok && procPath(strings.TrimPrefix(strings.TrimSpace(key), "-")) == procPath(a.Name)
}

func valueOf(line string) string {
	_, text, _ := strings.Cut(line, "=")
	return strings.TrimSpace(text)
}

// sameValue allows for the kernel's own spacing and base.
func sameValue(a, b string) bool {
	return slices.EqualFunc(strings.Fields(a), strings.Fields(b), func(a, b string) bool {
		m, errM := strconv.ParseInt(a, 0, 64)
		n, errN := strconv.ParseInt(b, 0, 64)
		return a == b || errM == nil && errN == nil && m == n
	})
}

//go:embed sysctl.sh
var describeSysctl script.File

func (a sysctlArgs) look(ctx context.Context, work *converge.Work) error {
	a.File = script.Operand(a.File)
	file := script.Path(a.File)
	seen, err := converge.Read(ctx, work.Host, describeSysctl.With("name", procPath(a.Name), "ours", a.File), file, `"$@"`)
	if err != nil {
		return err
	}
	if a.State == "present" {
		if err := a.setNow(work, seen); err != nil {
			return err
		}
		a.warnOfBoot(work, seen)
	}
	if text := a.edit(seen.Files[a.File]); text != seen.Files[a.File] {
		if err := work.Write(ctx, seen, converge.File{Path: a.File, Text: text}); err != nil {
			return err
		}
	}
	if a.Reload && work.Pending() && !work.Confirming {
		command := script.Argv{"sysctl"}
		command.AddIf(a.IgnoreErrors, "-e")
		work.Command("", "reloading "+a.File, transport.Quote(command...)+" -p "+file)
	}
	return nil
}

func (a sysctlArgs) setNow(work *converge.Work, seen converge.Seen) error {
	switch {
	case !a.Reload && !a.Set:
		return nil
	case !seen.Has("known") && a.IgnoreErrors:
		work.Warn("the running kernel has no parameter %s", a.Name)
		return nil
	case !seen.Has("known"):
		return work.Missing(fmt.Errorf("the running kernel has no parameter %s (is its module loaded?)", a.Name))
	case !seen.Has("now") && work.Confirming:
		// Some parameters can only be written.
		return nil
	case seen.Has("now") && sameValue(seen.Line("now"), a.value()):
		return nil
	}
	sysroot, err := work.Host.Sysroot()
	now := strings.Join(strings.Fields(seen.Line("now")), " ")
	work.Diff(a.Name, now, a.value())
	// Unlike the shell's own printf, cat says why the kernel refused.
	work.Command(fmt.Sprintf("the kernel has %s = %s", a.Name, now), "setting "+a.Name+" to "+a.value(),
		transport.Quote("printf", `%s\n`, a.value())+" | cat >"+script.Path(sysroot+"/proc/sys/"+procPath(a.Name)))
	return err
}

func (a sysctlArgs) edit(text string) string {
	if a.State == "absent" {
		return converge.Without(text, a.isSetBy)
	}
	return converge.SetLine(text, a.Name+"="+a.value(), a.isSetBy, func(line string) bool { return sameValue(valueOf(line), a.value()) })
}

// warnOfBoot follows systemd-sysctl: files are read in the order of their names,
// and one in /etc hides its namesakes.
func (a sysctlArgs) warnOfBoot(work *converge.Work, seen converge.Seen) {
	byName, ours := map[string]string{}, ""
	if path.Dir(a.File) == "/etc/sysctl.d" && path.Ext(a.File) == ".conf" {
		ours = path.Base(a.File)
	}
	for _, file := range seen.Answer["boot"] {
		if byName[path.Base(file)] = file; seen.Has("ours " + file) {
			ours = max(ours, path.Base(file))
		}
	}
	if ours == "" {
		if seen.Has("systemd") {
			work.Warn("systemd does not read %s at boot: give a sysctl_file in /etc/sysctl.d that ends in .conf", a.File)
		}
		return
	}
	winner, final := "", a.value()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for line := range strings.Lines(seen.Files[byName[name]]) {
			if a.isSetBy(line) && name > ours {
				winner, final = byName[name], valueOf(line)
			}
		}
	}
	if !sameValue(final, a.value()) {
		work.Warn("at boot, %s comes later and sets %s to %s", winner, a.Name, final)
	}
}
