package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

const processDetails = `It returns rc, stdout, stderr, stdout_lines, stderr_lines, cmd, start, end and delta, and fails unless rc is 0. Each stream is kept up to 16 MiB.

A command that runs is a change. Check mode skips it, unless creates or removes tells whether it would run.`

type commandArgs struct {
	Cmd        string   `arg:"cmd,freeform" doc:"The command line. It is cut into words at spaces, minding quotes and backslashes."`
	Argv       []string `arg:"argv" doc:"The program and its arguments as a list, in place of cmd."`
	ExpandVars bool     `arg:"expand_argument_vars" default:"true" doc:"Replace $NAME and a leading ~ in each word. A variable that is not set stays as it is."`
	Executable string   `arg:"executable" doc:"From older playbooks. It has no effect but a warning; use shell."`
	processArgs
}

func (a commandArgs) Validate() error {
	_, err := a.words()
	return err
}

func (a commandArgs) words() ([]string, error) {
	words, err := script.Split(a.Cmd)
	switch {
	case err != nil:
		return nil, err
	case len(words) > 0 && len(a.Argv) > 0:
		return nil, errors.New("give a command or argv, not both")
	case len(words) == 0 && len(a.Argv) == 0:
		return nil, errors.New("no command given")
	}
	return append(words, a.Argv...), nil
}

func commandModule() *module.Module {
	return module.New(module.Info{
		Name:    "command",
		Summary: "Run a program, without a shell.",
		Details: "Characters such as |, >, ; and * reach the program as they are; use shell for those. " +
			"A program that is missing gives rc 2.\n\n" + processDetails,
		Example: `- command: ibv_devinfo -d mlx5_0
  register: devinfo
  changed_when: false

- command:
    argv: [make, install]
    chdir: /opt/perftest
    creates: /usr/local/bin/ib_write_bw`,
		Detaches: true,
	}, planCommand)
}

func planCommand(ctx context.Context, host *module.Host, args commandArgs) (module.Plan, error) {
	written, _ := args.words() // Validate has refused what cannot be split.
	words := slices.Clone(written)
	if args.ExpandVars {
		for i := range words {
			if err := host.Expand(ctx, &words[i]); err != nil {
				return module.Plan{}, err
			}
		}
	}
	plan, err := process{processArgs: args.processArgs, shown: written, program: words[0], rest: transport.Quote(words[1:]...)}.plan(ctx, host)
	if args.Executable != "" {
		plan.Result.Warnings = append(plan.Result.Warnings, "command ignores executable; use shell")
	}
	return plan, err
}

type shellArgs struct {
	Cmd        string `arg:"cmd,required,freeform" doc:"The script."`
	Executable string `arg:"executable,expand" default:"/bin/sh" doc:"The shell that runs it."`
	processArgs
}

func shellModule() *module.Module {
	return module.New(module.Info{
		Name:    "shell",
		Summary: "Run a script in a shell.",
		Details: "Pass variables through the quote filter, so that the shell takes them as text.\n\n" + processDetails,
		Example: `- shell: dmesg | grep -c mlx5
  register: messages
  changed_when: false

- shell: set -o pipefail; ibstat | tee {{ log | quote }}
  args:
    executable: /bin/bash`,
		Unsupported: []string{"argv"},
		Detaches:    true,
	}, planShell)
}

// longestArgument is Linux's limit on one argument of a program.
const longestArgument = 128<<10 - 1

func planShell(ctx context.Context, host *module.Host, args shellArgs) (module.Plan, error) {
	rest := transport.Quote("-c", args.Cmd)
	if strings.HasPrefix(args.Cmd, "-") || strings.HasPrefix(args.Cmd, "+") {
		rest = transport.Quote("-c", " "+args.Cmd)
	}
	// Other users of the host can read a program's arguments.
	if len(args.Cmd) >= longestArgument || host.Vault.Secrets().Hide(args.Cmd) != args.Cmd {
		end := "END_OF_SCRIPT"
		for strings.Contains(args.Cmd, end) {
			end += "_"
		}
		rest = fmt.Sprintf("/dev/fd/9 9<<'%s'\n%s\n%s\n", end, args.Cmd, end)
	}
	return process{processArgs: args.processArgs, shown: args.Cmd, program: args.Executable, rest: rest}.plan(ctx, host)
}
