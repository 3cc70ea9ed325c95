package system

import (
	"context"
	_ "embed"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
)

func serviceFactsModule() *module.Module {
	return module.New(module.Info{
		Name:    "service_facts",
		Summary: "List the services and their states.",
		Details: "It sets the fact services, which maps each unit, as in opensm.service, and each of Debian's init scripts to its name, state, status and source. " +
			"A host with neither skips the task.",
		Example: `- service_facts:

- debug:
    msg: "{{ ansible_facts.services['opensm.service'].state }}"`,
	}, planServiceFacts)
}

//go:embed services.sh
var listServices script.File

var scriptStatus = regexp.MustCompile(`(?m)^ *\[ ([-+]) \] +(\S+)$`)

func planServiceFacts(ctx context.Context, host *module.Host, _ struct{}) (plan module.Plan, err error) {
	said, err := script.Ask(ctx, host, "listing services", script.SystemPath+listServices.Text())
	if err != nil {
		return plan, err
	}
	services := parseServices(said)
	if services.Len() == 0 {
		plan.Result.Skipped = true
		plan.Result.Set("msg", "Failed to find any services")
		return plan, nil
	}
	plan.Result.Facts = value.NewDict("services", services)
	plan.Result.Set("ansible_facts", plan.Result.Facts)
	return plan, nil
}

func parseServices(said answer.Answer) *value.Dict {
	found := map[string]*value.Dict{}
	state := map[bool]string{false: "stopped", true: "running"}
	for _, match := range scriptStatus.FindAllStringSubmatch(said.Text("scripts"), -1) {
		found[match[2]] = value.NewDict("name", match[2], "state", state[match[1] == "+"], "source", "sysv")
	}
	troubled := map[string]bool{}
	for line := range strings.Lines(said.Text("units")) {
		words := strings.Fields(strings.TrimLeft(line, "●* "))
		if len(words) < 4 {
			continue
		}
		status := words[2]
		if words[1] == "not-found" || words[1] == "masked" {
			status = words[1]
		}
		troubled[words[0]] = status != words[2] || status == "failed"
		found[words[0]] = value.NewDict("name", words[0], "state", state[words[3] == "running"], "status", status, "source", "systemd")
	}
	for line := range strings.Lines(said.Text("files")) {
		switch words := strings.Fields(line); {
		case len(words) < 2 || troubled[words[0]]:
		case found[words[0]] != nil:
			found[words[0]].Set("status", words[1])
		case strings.HasSuffix(words[0], "@.service") || words[1] == "alias":
			found[words[0]] = value.NewDict("name", words[0], "state", "unknown", "status", words[1], "source", "systemd")
		default:
			// systemd has every unit loaded that is not inactive.
			found[words[0]] = value.NewDict("name", words[0], "state", "inactive", "status", words[1], "source", "systemd")
		}
	}
	return sortedDict(found)
}
