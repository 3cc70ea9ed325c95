package core

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

const noTerminal = " There is no terminal, so the two streams stay apart and lines do not end in CRLF, as they do over Ansible's SSH."

type scriptArgs struct {
	Cmd        string `arg:"cmd,required,freeform" doc:"A script on the control machine, looked for in files/ too, and its arguments, which the host's sh reads."`
	Executable string `arg:"executable" doc:"The command that runs it, if not the one in its first line."`
	Chdir      string `arg:"chdir,expand" doc:"The folder to run in."`
	Creates    string `arg:"creates,expand" doc:"If this path exists, the task is skipped."`
	Removes    string `arg:"removes,expand" doc:"Unless this path exists, the task is skipped."`
}

var firstWord = regexp.MustCompile(`(?s)^\s*(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+`)

// split returns the script's path, and the rest of the line as it was written.
func (a scriptArgs) split() (input module.Input, arguments string) {
	first := firstWord.FindString(a.Cmd)
	words, _ := script.Split(first) // firstWord takes only closed quotes
	return module.Input{Argument: "cmd", Path: strings.Join(words, ""), Folder: "files"}, a.Cmd[len(first):]
}

func (a scriptArgs) Validate() error {
	if input, _ := a.split(); input.Path == "" {
		return errors.New("no script given")
	}
	_, err := script.Split(a.Cmd)
	return err
}

func (a scriptArgs) Inputs() []module.Input {
	input, _ := a.split()
	return []module.Input{input}
}

func scriptModule() *module.Module {
	return module.New(module.Info{
		Name:    "script",
		Summary: "Send a script to hosts and run it.",
		Details: "It runs from a private temporary folder, which may be mounted noexec unless it is a binary. It returns rc, stdout and stderr, and fails unless rc is 0." +
			noTerminal + " Check mode skips it, unless creates or removes tells whether it would run.",
		Example: `- script:
    cmd: set-qos.sh mlx5_0
    creates: /etc/rdma/qos.done`,
		Unsupported: []string{"decrypt"},
	}, planScript)
}

func planScript(ctx context.Context, host *module.Host, args scriptArgs) (module.Plan, error) {
	var plan module.Plan
	path, state, err := process{processArgs: processArgs{Creates: args.Creates, Removes: args.Removes}}.reasonToSkip(ctx, host)
	if path != "" {
		plan.Result.Skipped = true
		plan.Result.Set("msg", path+" "+state)
	}
	if err != nil || path != "" {
		return plan, err
	}
	input, arguments := args.split()
	found, err := host.Files.Find(input)
	if err != nil {
		return plan, err
	}
	file, err := host.Vault.ReadContent(found[0])
	if err != nil {
		return plan, err
	}
	content := []byte(file.Text)
	text := script.Steps(`rdmarun_folder=$(mktemp -d "${TMPDIR:-/tmp}/.rdmarun.XXXXXXXX")`,
		`trap 'rm -rf "$rdmarun_folder"' EXIT; trap 'exit 143' HUP INT TERM`,
		`rdmarun_script=$rdmarun_folder/`+transport.Quote(filepath.Base(found[0])), `cat >"$rdmarun_script"`, `chmod 700 "$rdmarun_script"`)
	if args.Chdir != "" {
		text += script.Steps("cd " + script.Path(args.Chdir))
	}
	if args.Executable == "" {
		args.Executable = interpreter(content)
	}
	text += "(" + args.Executable + ` "$rdmarun_script"` + arguments + "\n)"
	return planRun(host, transport.Command{Script: text, Stdin: content}, args.Creates+args.Removes == ""), nil
}

// interpreter reads a first line as the kernel would, so that no right to execute is needed.
func interpreter(content []byte) string {
	line, _, _ := bytes.Cut(content, []byte("\n"))
	text, named := strings.CutPrefix(string(line), "#!")
	words := strings.Fields(text)
	switch {
	case bytes.HasPrefix(content, []byte("\x7fELF")):
		return ""
	case !named || len(words) == 0:
		return "/bin/sh"
	case len(words) == 1:
		return transport.Quote(words[0])
	}
	return transport.Quote(words[0], strings.TrimSpace(strings.TrimSpace(text)[len(words[0]):]))
}

func planRun(host *module.Host, command transport.Command, unpredictable bool) module.Plan {
	return module.Plan{Unpredictable: unpredictable, Apply: func(ctx context.Context, result *module.Result) error {
		ran, err := runProgram(ctx, host, command)
		script.SetStreams(result, string(ran.Stdout), string(ran.Stderr))
		return setStatus(result, ran, err)
	}}
}

type rawArgs struct {
	Cmd        string `arg:"cmd,required,freeform" doc:"The command line."`
	Executable string `arg:"executable" doc:"The shell that reads it. Otherwise it is the user's own, or /bin/sh with become or on the control machine."`
}

func rawModule() *module.Module {
	return module.New(module.Info{
		Name:    "raw",
		Summary: "Run a command line in the user's own shell.",
		Details: "It returns rc, stdout and stderr, and fails unless rc is 0." + noTerminal + " Check mode skips it.",
		Example: "- raw: ibstat -l",
	}, func(_ context.Context, host *module.Host, args rawArgs) (module.Plan, error) {
		shell := `"${SHELL:-/bin/sh}"`
		if args.Executable != "" {
			shell = transport.Quote(args.Executable)
		} else if host.Become.User != "" || host.Conn.Target().Local {
			shell = "/bin/sh"
		}
		return planRun(host, transport.Command{Script: "exec " + shell + " -c " + transport.Quote(" "+args.Cmd)}, true), nil
	})
}
