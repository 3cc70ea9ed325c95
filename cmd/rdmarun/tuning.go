package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
	"rdmarun/tasks/rdma/perftest"
	"rdmarun/tasks/rdma/topology"
	"rdmarun/tasks/rdma/watch"
)

// validationFlags are those of the commands that test the fabric, their own first.
func validationFlags(duration string) []cli.Flag {
	return slices.Concat([]cli.Flag{
		textFlag("duration", duration),
		textFlag("size", "send messages of `BYTES`, as in 65536, 64K or 1M"),
		textFlag("pattern", "pair the ports by `PATTERN`: auto, soak, bisection, all-pairs and more"),
		textFlag("devices", "test only these `DEVICES`, as in mlx5_0,mlx5_1"),
		textFlag("min-gbps", "hold each bandwidth test to `GBPS`, not to the threshold of its link and slot"),
		textFlag("plan", "check the cabling against the plan in `FILE`: .csv, .xlsx, .ndt or .topo"),
		strictFlag(),
	}, runFlags())
}

func strictFlag() cli.Flag {
	return switchFlag("strict", "let a warning fail the run, unless it is acknowledged")
}

// tuningVariables returns those flags as values of -e. They come last, and so win.
func tuningVariables(c *cli.Context) (variables []string, err error) {
	for _, flag := range []string{"duration", "size", "pattern", "devices", "min-gbps", "plan"} {
		if !c.IsSet(flag) {
			continue
		}
		if err := notEmpty(c, flag); err != nil {
			return nil, err
		}
		argument, text := strings.ReplaceAll(flag, "-", "_"), c.String(flag)
		owner := perftest.Module()
		switch {
		case flag == "plan":
			owner = topology.Module()
		case flag == "duration" && c.Command.Name == "watch":
			owner = watch.Module()
		}
		name := owner.Name + "_" + argument
		if flag == "duration" && c.Command.Name == "accept" {
			name = "rdma_accept_duration"
		}
		mistakes, inputs := owner.Check(value.NewDict(argument, text))
		if len(mistakes) > 0 {
			message := strings.TrimPrefix(strings.TrimPrefix(mistakes[0].Message, owner.Name+": "), argument+": ")
			return nil, source.Problem{Message: "--" + flag + ": " + message, Hint: mistakes[0].Hint}
		}
		for _, input := range inputs {
			if _, err := input.FindHere(); err != nil {
				return nil, source.Problem{Message: "--" + flag + ": " + err.Error()}
			}
		}
		variables = append(variables, fmt.Sprintf("{%s: !unsafe %s}", name, value.JSON(text, "")))
	}
	return variables, nil
}
