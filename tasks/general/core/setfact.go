package core

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
)

type setFactArgs struct {
	Variables *value.Dict `arg:"key_value,rest" doc:"Every other argument is a variable to set."`
	Cacheable bool        `arg:"cacheable" doc:"Also put the variables in ansible_facts. Nothing is kept between runs."`
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (a setFactArgs) Validate() error {
	if a.Variables == nil {
		return errors.New("no variable given")
	}
	for _, name := range a.Variables.Names() {
		if !variableName.MatchString(name) {
			return fmt.Errorf("%q cannot name a variable: use letters, digits and underscores, and no digit first", name)
		}
	}
	return nil
}

func setFactModule() *module.Module {
	return module.New(module.Info{
		Name:    "set_fact",
		Summary: "Set variables on a host for the rest of the run.",
		Details: "The values are evaluated once, now. It does not connect to the host.",
		Example: `- set_fact:
    bundle: "MLNX_OFED_LINUX-{{ ofed_version }}-{{ ansible_architecture }}.tgz"`,
	}, func(_ context.Context, _ *module.Host, args setFactArgs) (module.Plan, error) {
		result := module.Result{Variables: args.Variables}
		if args.Cacheable {
			result.Facts = args.Variables
		}
		result.Set("ansible_facts", args.Variables)
		return module.Plan{Result: result}, nil
	})
}
