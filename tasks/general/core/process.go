package core

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type processArgs struct {
	Chdir           string `arg:"chdir" doc:"The folder to run in."`
	Creates         string `arg:"creates" doc:"A path or glob. If it exists, nothing is run."`
	Removes         string `arg:"removes" doc:"A path or glob. Unless it exists, nothing is run."`
	Stdin           string `arg:"stdin" doc:"The standard input."`
	StdinAddNewline bool   `arg:"stdin_add_newline" default:"true" doc:"End stdin with a newline."`
	StripEmptyEnds  bool   `arg:"strip_empty_ends" default:"true" doc:"Drop the line ends that close stdout and stderr."`
	Warn            bool   `arg:"warn" doc:"From older playbooks. It has no effect."`
}

// process is what command and shell have in common.
type process struct {
	processArgs
	// shown is returned as cmd.
	shown any
	// rest is the sh text that follows the program's name.
	program, rest string
}

func (p process) blankResult() module.Result {
	result := module.Result{Values: value.NewDict("cmd", p.shown, "rc", nil, "start", nil, "end", nil, "delta", nil, "msg", "")}
	script.SetStreams(&result, "", "")
	return result
}

func setNeedless(result *module.Result, verb, path, state string) {
	result.Set("rc", 0)
	result.Set("msg", fmt.Sprintf("%s not run command since '%s' %s", verb, path, state))
	script.SetStreams(result, "skipped, since "+path+" "+state, "")
}

func (p process) plan(ctx context.Context, host *module.Host) (module.Plan, error) {
	plan := module.Plan{Result: p.blankResult()}
	result := &plan.Result
	if strings.Contains(p.program+p.rest, "\x00") {
		return plan, errors.New("the command holds a NUL character")
	}
	if err := host.Expand(ctx, &p.Chdir, &p.Creates, &p.Removes); err != nil {
		return plan, err
	}
	path, state, err := p.reasonToSkip(ctx, host)
	if err != nil {
		return plan, err
	}
	if host.Async != nil && !host.CheckMode {
		return p.inBackground(host, path, state), nil
	} else if host.Async != nil {
		asyncJob{id: noJob}.describe(result, true)
	}
	if path != "" {
		verb := "Did"
		if host.CheckMode {
			verb = "Would"
		}
		setNeedless(result, verb, path, state)
		return plan, nil
	}
	if host.CheckMode {
		result.Set("rc", 0)
		result.Set("msg", "Command would have run if not in check mode")
	}
	plan.Unpredictable = p.Creates == "" && p.Removes == ""
	plan.Apply = func(ctx context.Context, result *module.Result) error { return p.run(ctx, host, result) }
	return plan, nil
}

// reasonToSkip returns the path that makes the run needless, and its state.
func (p process) reasonToSkip(ctx context.Context, host *module.Host) (path, state string, err error) {
	if p.Creates == "" && p.Removes == "" {
		return "", "", nil
	}
	text := `exists() { [ -e "$1" ] || [ -L "$1" ]; }` + "\n"
	if p.Chdir != "" {
		// In check mode, an earlier task may have been about to make the folder.
		onFailure := "exit"
		if host.CheckMode {
			onFailure = "exit 0"
		}
		text += "cd -P " + script.Path(p.Chdir) + " || " + onFailure + "\n"
	}
	if p.Creates != "" {
		text += "if exists " + script.Glob(p.Creates) + "; then printf created; exit; fi\n"
	}
	if p.Removes != "" {
		text += "exists " + script.Glob(p.Removes) + " || printf removed\n"
	}
	ran, err := host.Run(ctx, transport.Command{Script: text, Environment: []string{"LC_ALL=C"}, Brief: true})
	answer, err := module.OutputOf("checking creates and removes", ran, err)
	switch answer {
	case "created":
		return p.Creates, "exists", nil
	case "removed":
		return p.Removes, "does not exist", nil
	}
	return "", "", err
}

//go:embed program.sh
var findProgram script.File

func (p process) command() transport.Command {
	command := transport.Command{Script: "set -- " + transport.Quote(p.program) + "\n" + findProgram.Text() + `exec "$1" ` + p.rest}
	if p.Chdir != "" {
		command.Script = "cd -P " + script.Path(p.Chdir) + " || { echo chdir; exit; }\n" + command.Script
	}
	if p.Stdin != "" {
		command.Stdin = []byte(p.Stdin)
		if p.StdinAddNewline {
			command.Stdin = append(command.Stdin, '\n')
		}
	}
	return command
}

func (p process) run(ctx context.Context, host *module.Host, result *module.Result) error {
	start := time.Now()
	ran, err := runProgram(ctx, host, p.command())
	return p.read(ran, err, start, time.Now(), result)
}

// read makes a result of what the script of command left.
func (p process) read(ran transport.Result, err error, start, end time.Time, result *module.Result) error {
	state, stdout, _ := strings.Cut(string(ran.Stdout), "\n")
	if state != "started" {
		result.Changed = false
		if err != nil {
			return err
		}
		return p.notStarted(state, ran, result)
	}
	stderr := string(ran.Stderr)
	if p.StripEmptyEnds {
		stdout, stderr = strings.TrimRight(stdout, "\r\n"), strings.TrimRight(stderr, "\r\n")
	}
	script.SetStreams(result, stdout, stderr)
	setTimes(result, start, end)
	return setStatus(result, ran, err)
}

// setStatus sets rc, and returns err or else the failure that rc means.
func setStatus(result *module.Result, ran transport.Result, err error) error {
	result.Set("rc", ran.Status)
	if ran.Truncated {
		result.Warnings = append(result.Warnings, "the command's output was cut at 16 MiB")
	}
	if err == nil && ran.Status != 0 {
		return fmt.Errorf("non-zero return code %d", ran.Status)
	}
	return err
}

// notStarted sets rc to the errno, as Ansible does.
func (p process) notStarted(state string, ran transport.Result, result *module.Result) error {
	const enoent, eacces = 2, 13
	switch state {
	case "missing":
		result.Set("rc", enoent)
		return fmt.Errorf("cannot run %q: No such file or directory", p.program)
	case "denied":
		result.Set("rc", eacces)
		return fmt.Errorf("cannot run %q: Permission denied", p.program)
	case "chdir":
		return fmt.Errorf("cannot change to the folder %q: %s", p.Chdir, module.ErrorOutput(ran))
	}
	return fmt.Errorf("cannot run %q: %s", p.program, module.ErrorOutput(ran))
}

func setTimes(result *module.Result, start, end time.Time) {
	const layout = "2006-01-02 15:04:05.000000"
	took := end.Sub(start)
	result.Set("start", start.Format(layout))
	result.Set("end", end.Format(layout))
	result.Set("delta", fmt.Sprintf("%d:%s", int(took.Hours()), time.Time{}.Add(took).Format("04:05.000000")))
}
