package kernel

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

const (
	loadFolder    = "/etc/modules-load.d/"
	optionsFolder = "/etc/modprobe.d/"
)

type modprobeArgs struct {
	Name       string `arg:"name,required" doc:"The kernel module."`
	State      string `arg:"state" default:"present" choices:"present,absent" doc:"Whether it is loaded now."`
	Params     string `arg:"params" doc:"Its parameters, as NAME=VALUE with spaces between. A module that is already loaded is not reloaded."`
	Persistent string `arg:"persistent" default:"disabled" choices:"disabled,present,absent" doc:"present loads it at boot, with params. absent comments out its lines in /etc/modules-load.d and /etc/modprobe.d. disabled leaves those folders alone."`
	disruption.Consent
}

var (
	moduleName = regexp.MustCompile(`^\w[\w-]*$`)
	parameter  = regexp.MustCompile(`^\w[\w.-]*(=.*)?$`)
	rdmaModule = regexp.MustCompile(`^(mlx|ib_|iw_|rdma|hfi1$|bnxt_re$|irdma$|siw$|efa$)`)
)

// CheckModuleName refuses what cannot be the name of a kernel module.
func CheckModuleName(name string) error {
	if !moduleName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a kernel module", name)
	}
	return RefuseInvented(name)
}

// Canonical returns a module's name as the kernel spells it.
func Canonical(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (a modprobeArgs) Validate() error {
	words, err := script.Split(a.Params)
	if err != nil {
		return fmt.Errorf("params: %w", err)
	}
	for _, word := range words {
		if !parameter.MatchString(word) {
			return fmt.Errorf("params: %q is not NAME=VALUE", word)
		}
	}
	return errors.Join(CheckModuleName(a.Name), oneLine(a.Params), RefuseInvented(a.Params))
}

func modprobeModule() *module.Module {
	return module.New(module.Info{
		Name:    "modprobe",
		Summary: "Load or unload a kernel module, now and at boot.",
		Details: "It warns if a loaded module shows other values than params. Without params, the options in /etc/modprobe.d are kept. " +
			"Unloading an RDMA or network driver is a disruptive step. It returns name, params and state.",
		Example: `- modprobe:
    name: ib_ipoib
    params: send_queue_size=512
    persistent: present`,
	}, converge.Planner(modprobeArgs.look))
}

// ModuleState defines `module_state NAME`, which prints loaded, builtin, available or missing. It needs $root.
//
//go:embed state.sh
var ModuleState script.File

//go:embed modprobe.sh
var describeModule script.File

func (a modprobeArgs) look(ctx context.Context, work *converge.Work) error {
	var files []string
	if a.Persistent != "disabled" {
		files = []string{loadFolder + "*.conf", optionsFolder + "*.conf"}
	}
	seen, err := converge.Read(ctx, work.Host, ModuleState.Text()+describeModule.With("name", Canonical(a.Name)), files...)
	if err != nil {
		return err
	}
	work.Result.Values = value.NewDict("name", a.Name, "params", a.Params, "state", a.State)
	if a.State == "present" {
		a.load(work, seen)
	} else {
		err = a.unload(ctx, work, seen)
	}
	if err != nil || a.Persistent == "disabled" {
		return err
	}
	return a.persist(ctx, work, seen)
}

func (a modprobeArgs) load(work *converge.Work, seen converge.Seen) {
	params, _ := script.Split(a.Params)
	state := seen.Line("state")
	if state == "loaded" || state == "builtin" {
		a.compareParameters(work, params, seen.Text("parameters"))
		return
	}
	if state == "missing" && work.Host.CheckMode {
		work.Warn("the running kernel has no module %s; a real run fails unless an earlier task installs it", a.Name)
	}
	work.Diff("module "+a.Name, "not loaded", "loaded")
	work.Command(a.Name+" is not loaded", "loading "+a.Name, transport.Quote(append([]string{"modprobe", a.Name}, params...)...))
}

func (a modprobeArgs) compareParameters(work *converge.Work, params []string, listing string) {
	plain := func(text string) string {
		return cmp.Or(map[string]string{"y": "1", "n": "0"}[strings.ToLower(text)], text)
	}
	for line := range strings.Lines(listing) {
		name, has, _ := strings.Cut(strings.TrimSpace(line), ":")
		for _, param := range params {
			if key, wanted, ok := strings.Cut(param, "="); ok && Canonical(key) == name && plain(wanted) != plain(has) {
				work.Warn("%s is already loaded with %s=%s, so %s is not in effect", a.Name, name, has, param)
			}
		}
	}
}

func (a modprobeArgs) unload(ctx context.Context, work *converge.Work, seen converge.Seen) error {
	switch seen.Line("state") {
	case "builtin":
		return fmt.Errorf("%s is built into the kernel, and cannot be unloaded", a.Name)
	case "available", "missing":
		return nil
	}
	// modprobe also unloads what the module needed, if nothing else does.
	going := append(strings.FieldsFunc(Canonical(seen.Line("depends")), func(r rune) bool { return r == ',' }), seen.Line("name"))
	drivers := strings.Fields(seen.Text("drivers"))
	step := disruption.Step{Action: "unload " + a.Name, Links: going, Consent: a.Consent}
	step.Harmless = !slices.ContainsFunc(going, func(name string) bool { return rdmaModule.MatchString(name) || slices.Contains(drivers, name) })
	work.Diff("module "+a.Name, "loaded", "not loaded")
	work.Step(a.Name+" is still loaded", func(ctx context.Context) error {
		return step.Do(ctx, work.Host, func() error {
			_, err := work.Host.Output(ctx, "unloading "+a.Name, script.SystemPath+transport.Quote("modprobe", "-r", a.Name))
			return err
		})
	})
	return step.Check(ctx, work.Host)
}

func (a modprobeArgs) persist(ctx context.Context, work *converge.Work, seen converge.Seen) error {
	name := Canonical(a.Name)
	loads := func(words []string) bool { return len(words) == 1 && Canonical(words[0]) == name }
	sets := func(words []string) bool {
		return len(words) > 1 && words[0] == "options" && Canonical(words[1]) == name
	}
	edited := map[string]string{}
	disable := func(folder string, matches func([]string) bool) {
		for _, path := range seen.Paths(folder) {
			edited[path] = converge.Rewrite(seen.Files[path], func(line string) string {
				if matches(converge.Words(line)) {
					return "#" + line
				}
				return line
			})
		}
	}
	add := func(folder, line string) {
		path := folder + a.Name + ".conf"
		edited[path] = converge.Append(cmp.Or(edited[path], seen.Files[path]), line)
	}
	if a.Persistent == "absent" {
		disable(loadFolder, loads)
		disable(optionsFolder, sets)
	} else {
		if len(matchingLines(seen, loadFolder, loads)) == 0 {
			add(loadFolder, a.Name)
		}
		var options []string
		for _, words := range matchingLines(seen, optionsFolder, sets) {
			options = append(options, words[2:]...)
		}
		if wanted := converge.Words(a.Params); len(wanted) > 0 && !slices.Equal(slices.Sorted(slices.Values(options)), slices.Sorted(slices.Values(wanted))) {
			disable(optionsFolder, sets)
			add(optionsFolder, "options "+a.Name+" "+a.Params)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(edited)) {
		if err := work.Write(ctx, seen, converge.File{Path: path, Text: edited[path]}); err != nil {
			return err
		}
	}
	return nil
}

func matchingLines(seen converge.Seen, folder string, matches func([]string) bool) [][]string {
	var lines []string
	for _, path := range seen.Paths(folder) {
		lines = slices.AppendSeq(lines, strings.Lines(seen.Files[path]))
	}
	return lists.Filter(lists.Map(lines, converge.Words), matches)
}
