package core

import (
	"context"
	"errors"
	"fmt"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
)

type assertArgs struct {
	That       any  `arg:"that,required,raw" doc:"A condition as for when, or a list of them."`
	FailMsg    any  `arg:"fail_msg" aliases:"msg" doc:"What to say if one is false."`
	SuccessMsg any  `arg:"success_msg" doc:"What to say if all are true."`
	Quiet      bool `arg:"quiet" doc:"Do not show success_msg."`
}

func assertModule() *module.Module {
	return module.New(module.Info{
		Name:    "assert",
		Summary: "Fail unless conditions hold.",
		Details: "The first false condition is returned as assertion. It does not connect to the host.",
		Example: `- assert:
    that:
      - ansible_architecture == "x86_64"
      - ansible_memtotal_mb > 64000
    fail_msg: This is not a compute node.`,
	}, planAssert)
}

func planAssert(_ context.Context, host *module.Host, args assertArgs) (module.Plan, error) {
	var plan module.Plan
	for _, condition := range value.AsList(args.That) {
		truth, err := holds(host, condition)
		if err != nil {
			return plan, err
		}
		if truth {
			continue
		}
		plan.Result.Set("assertion", value.Text(condition))
		plan.Result.Set("evaluated_to", false)
		if args.FailMsg != nil {
			return plan, errors.New(display(args.FailMsg))
		}
		return plan, errors.New("Assertion failed: " + value.Text(condition))
	}
	plan.Result.Set("msg", "All assertions passed")
	if args.SuccessMsg != nil {
		plan.Result.Set("msg", args.SuccessMsg)
		if !args.Quiet {
			plan.Result.Message = display(args.SuccessMsg)
		}
	}
	return plan, nil
}

func holds(host *module.Host, condition any) (bool, error) {
	switch condition := condition.(type) {
	case bool:
		return condition, nil
	case value.Template:
		return host.Variables.Condition(condition)
	}
	return false, fmt.Errorf("that: %s is %s, not a condition written in the playbook", value.Repr(condition), value.Kind(condition))
}

type failArgs struct {
	Msg any `arg:"msg" default:"Failed as requested from task" doc:"Why the host fails."`
}

func failModule() *module.Module {
	return module.New(module.Info{
		Name:    "fail",
		Summary: "Fail with a message.",
		Details: "It does not connect to the host.",
		Example: `- fail:
    msg: The bundle is for RHEL only.
  when: ansible_os_family != "RedHat"`,
	}, func(_ context.Context, _ *module.Host, args failArgs) (module.Plan, error) {
		return module.Plan{}, errors.New(display(args.Msg))
	})
}
