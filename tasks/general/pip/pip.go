// Package pip holds the module that installs Python packages.
package pip

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/umask"
	"rdmarun/transport"
)

type pipArgs struct {
	Names        []string     `arg:"name" doc:"Packages, with or without versions, or URLs or paths on the host."`
	Version      string       `arg:"version" doc:"The version of the one package."`
	Requirements string       `arg:"requirements" doc:"A requirements file on the host, in place of name."`
	State        string       `arg:"state" default:"present" choices:"present,absent,latest,forcereinstall" doc:"What is wanted of them."`
	Environment  string       `arg:"virtualenv,expand" doc:"A virtual environment to work in. It is made if it is missing."`
	Maker        string       `arg:"virtualenv_command" default:"virtualenv" doc:"The command that makes it, as in python3 -m venv."`
	Python       string       `arg:"virtualenv_python" doc:"The Python that virtualenv makes it of."`
	SitePackages bool         `arg:"virtualenv_site_packages" doc:"Let a new one see the system's packages."`
	Executable   string       `arg:"executable,expand" doc:"The pip to use, if not that of python3."`
	Extra        string       `arg:"extra_args" doc:"More options for pip."`
	Editable     bool         `arg:"editable" doc:"Install in editable mode."`
	Chdir        string       `arg:"chdir,expand" doc:"The folder to run in."`
	Umask        umask.Digits `arg:"umask" doc:"The umask to install with, as in \"0022\"."`
	BreakSystem  bool         `arg:"break_system_packages" doc:"Allow changing a Python that the distribution manages."`
}

var (
	// simple is a requirement that pip's own list can answer.
	simple     = regexp.MustCompile(`^([[:alnum:]](?:[\w.-]*[[:alnum:]])?)(?:\s*==\s*([\w.+!]+))?$`)
	bareName   = regexp.MustCompile(`^[\w.-]+`)
	separators = regexp.MustCompile(`[-_.]+`)
	didChange  = regexp.MustCompile(`(?m)^\s*(Successfully (un)?installed|Would install) `)
)

func (a pipArgs) Validate() error {
	switch names := a.requirements(); {
	case (a.Names == nil) == (a.Requirements == ""):
		return errors.New("give either name or requirements")
	case a.Executable != "" && a.Environment != "":
		return errors.New("give executable or virtualenv, not both")
	case a.Version != "" && (len(names) != 1 || a.State == "latest" || bareName.FindString(a.Names[0]) != a.Names[0]):
		return errors.New("version goes with one name that has none, and not with state: latest")
	case slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }):
		return errors.New("a name cannot start with -: give options as extra_args")
	}
	_, extraErr := script.Split(a.Extra)
	_, makerErr := script.Split(a.Maker)
	return errors.Join(extraErr, makerErr)
}

// requirements joins again what a comma cut apart, as in "numpy>1,<2" or "a[b,c]".
func (a pipArgs) requirements() []string {
	var names []string
	for _, name := range a.Names {
		last := len(names) - 1
		if last >= 0 && (strings.IndexAny(name, "<>=!~") == 0 || strings.Count(names[last], "[") > strings.Count(names[last], "]")) {
			names[last] += "," + name
		} else {
			names = append(names, name)
		}
	}
	if a.Version != "" && len(names) == 1 {
		if strings.IndexAny(a.Version, "<>=!~") != 0 {
			names[0] += "=="
		}
		names[0] += a.Version
	}
	return names
}

// Module returns pip.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    "pip",
		Summary: "Install or remove Python packages.",
		Details: "Where pip's own list shows that all is as wanted, nothing more is run. Otherwise the task is a change if pip installs or removes something, " +
			"which check mode asks with --dry-run. It returns name, version, state, requirements, virtualenv, cmd, stdout and stderr.",
		Example: `- pip:
    name: [ClusterShell, numpy==2.1.3]
    virtualenv: /opt/tools
    virtualenv_command: python3 -m venv`,
	}, planPip)
}

// prelude sets $missing if the virtual environment is.
func (a pipArgs) prelude() string {
	text := script.SystemPath + "export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1; missing=\n"
	if a.BreakSystem {
		text += "export PIP_BREAK_SYSTEM_PACKAGES=1\n"
	}
	if a.Umask != "" {
		text += "umask " + string(a.Umask) + "\n"
	}
	if a.Chdir != "" {
		text += script.Steps("cd -P " + script.Path(a.Chdir))
	}
	if a.Environment != "" {
		text += "[ -e " + script.Path(a.Environment+"/bin/activate") + " ] || missing=yes\n"
	}
	return text
}

func (a pipArgs) program() []string {
	switch {
	case a.Environment != "":
		return []string{script.Operand(path.Join(a.Environment, "bin/pip"))}
	case a.Executable != "":
		return []string{a.Executable}
	}
	return []string{"python3", "-m", "pip"}
}

func (a pipArgs) command(more ...string) []string {
	extra, _ := script.Split(a.Extra) // Validate has refused what cannot be split.
	// What pip says is how a change is known.
	extra = slices.DeleteFunc(extra, quiet.MatchString)
	words := slices.Concat(script.Argv(a.program()), map[string][]string{
		"present": {"install"}, "latest": {"install", "-U"}, "forcereinstall": {"install", "-U", "--force-reinstall"}, "absent": {"uninstall", "-y"},
	}[a.State], more, extra)
	if a.Requirements != "" {
		return append(words, "-r", a.Requirements)
	}
	for _, name := range a.requirements() {
		words.AddIf(a.Editable && a.State != "absent", "-e")
		words.Add(name)
	}
	return words
}

var quiet = regexp.MustCompile(`^(-q+|--quiet)$`)

func canonical(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "-") }

// isSettled is true if pip's list proves that there is nothing to do.
func (a pipArgs) isSettled(listing string) bool {
	installed := map[string]string{}
	for _, line := range script.Lines(listing) {
		name, version, _ := strings.Cut(line, "==")
		installed[canonical(name)] = version
	}
	return a.Requirements == "" && a.Extra == "" && !a.Editable && !slices.ContainsFunc(a.requirements(), func(requirement string) bool {
		match := simple.FindStringSubmatch(requirement)
		if match == nil {
			return true
		}
		version, has := installed[canonical(match[1])]
		if a.State == "absent" {
			return has
		}
		return a.State != "present" || !has || cmp.Or(match[2], version) != version
	})
}

func planPip(ctx context.Context, host *module.Host, args pipArgs) (plan module.Plan, err error) {
	plan.Result.Values = value.NewDict("name", args.Names, "version", value.OrNull(args.Version), "state", args.State,
		"requirements", value.OrNull(args.Requirements), "virtualenv", value.OrNull(args.Environment), "cmd", args.command())
	script.SetStreams(&plan.Result, "", "")
	if len(args.Names) == 0 && args.Requirements == "" {
		return plan, nil
	}
	listing, err := host.Output(ctx, "listing Python packages", args.prelude()+`if [ "$missing" ]; then printf missing; else `+
		transport.Quote(append(args.program(), "list", "--format=freeze")...)+"; fi")
	missing := listing == "missing"
	switch {
	case err != nil && (!host.CheckMode || errors.Is(err, transport.ErrUnreachable) || ctx.Err() != nil):
		return plan, err
	case err != nil:
		plan.Result.Warnings = []string{err.Error() + "; a real run fails unless an earlier task fixes it"}
	case missing && args.State == "absent" || !missing && args.isSettled(listing):
		return plan, nil
	case host.CheckMode && !missing && args.State != "absent":
		// A pip that is too old for this, or fails, leaves the change foreseen.
		if said, err := host.Output(ctx, "asking pip", args.prelude()+transport.Quote(args.command("--dry-run")...)); err == nil && !didChange.MatchString(said) {
			return plan, nil
		}
	}
	plan.Apply = func(ctx context.Context, result *module.Result) error { return args.apply(ctx, host, missing, result) }
	return plan, nil
}

func (a pipArgs) apply(ctx context.Context, host *module.Host, missing bool, result *module.Result) error {
	var commands []string
	if missing {
		maker, _ := script.Split(a.Maker) // Validate has refused what cannot be split.
		words := script.Argv(maker)
		words.AddIf(a.SitePackages, "--system-site-packages")
		words.AddIf(a.Python != "", "-p"+a.Python)
		commands = append(commands, transport.Quote(append(words, script.Operand(a.Environment))...))
	}
	if a.Environment != "" {
		// A package's build may run a program that an earlier package put there.
		commands = append(commands, "PATH=$(cd "+script.Path(a.Environment)+" && pwd)/bin:$PATH")
	}
	ran, err := host.Run(ctx, transport.Command{Script: a.prelude() + "export PIP_QUIET=0\n" + script.Steps(append(commands, transport.Quote(a.command()...))...)})
	script.SetStreams(result, string(ran.Stdout), string(ran.Stderr))
	_, err = module.OutputOf("running pip", ran, err)
	result.Changed = didChange.Match(ran.Stdout) || missing && err == nil
	return err
}
