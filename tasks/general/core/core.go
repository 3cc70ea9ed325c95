// Package core holds the modules that run commands and work with variables.
package core

import (
	"context"
	"errors"

	"rdmarun/internal/module"
	"rdmarun/transport"
)

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{
		pingModule(), commandModule(), shellModule(), scriptModule(), rawModule(), debugModule(), setFactModule(), assertModule(), failModule(),
		includeVarsModule(), addHostModule(), groupByModule(), argumentSpecModule(), asyncStatusModule(),
	}
}

type pingArgs struct {
	Data string `arg:"data" default:"pong" doc:"The text to return as ping. The word crash fails the task."`
}

func pingModule() *module.Module {
	return module.New(module.Info{
		Name:    "ping",
		Summary: "Check that a host can be logged in to and runs commands.",
		Details: "This is not an ICMP ping. It returns ping.",
		Example: "- ping:",
	}, func(ctx context.Context, host *module.Host, args pingArgs) (module.Plan, error) {
		var plan module.Plan
		switch result, err := host.Run(ctx, transport.Command{Script: ":"}); {
		case err != nil:
			return plan, err
		case result.Status != 0:
			return plan, errors.New(module.ErrorOutput(result))
		case args.Data == "crash":
			return plan, errors.New("crashed on request")
		}
		plan.Result.Set("ping", args.Data)
		return plan, nil
	})
}
