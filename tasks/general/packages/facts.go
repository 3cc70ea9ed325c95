package packages

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
)

type factsArgs struct {
	Managers []string `arg:"manager" default:"auto" choices:"auto,apt,rpm,dnf,dnf5,yum,zypper" doc:"Whose records to read. auto is the distribution's own."`
	Strategy string   `arg:"strategy" default:"first" choices:"first,all" doc:"Stop at the first that lists a package, or read them all."`
}

func factsModule() *module.Module {
	return module.New(module.Info{
		Name:    "package_facts",
		Summary: "List the installed packages.",
		Details: "It sets the fact packages, which maps each name to a list of its versions. Each has name, version, arch and source; " +
			"from rpm also release and epoch, and from apt category, but not origin.",
		Example: `- package_facts:

- assert:
    that: "'rdma-core' in ansible_facts.packages"`,
	}, planFacts)
}

//go:embed facts.sh
var listPackages script.File

func planFacts(ctx context.Context, host *module.Host, args factsArgs) (plan module.Plan, err error) {
	text := script.SystemPath + listPackages.Text()
	var order []string
	for _, name := range args.Managers {
		switch {
		case name == "auto" && args.Strategy == "first":
			text += script.FindPackageManager.Text() + "case $manager in apt) list_apt ;; unknown) list_rpm; list_apt ;; *) list_rpm ;; esac\n"
			order = append(order, "rpm", "apt")
		case name == "auto":
			text, order = text+"list_rpm; list_apt\n", append(order, "rpm", "apt")
		case name == "apt":
			text, order = text+"list_apt\n", append(order, "apt")
		default:
			text, order = text+"list_rpm\n", append(order, "rpm")
		}
	}
	said, err := script.Ask(ctx, host, "listing packages", text)
	if err != nil {
		return plan, err
	}
	found := value.NewDict()
	if len(said) == 0 {
		return plan, errors.New("the host has no such package manager: " + strings.Join(args.Managers, ", "))
	}
	for i, source := range order {
		if !slices.Contains(order[:i], source) && (found.Len() == 0 || args.Strategy == "all") {
			addPackages(found, source, said.Text(source))
		}
	}
	plan.Result.Facts = value.NewDict("packages", found)
	plan.Result.Set("ansible_facts", plan.Result.Facts)
	return plan, nil
}

func addPackages(found *value.Dict, source, listing string) {
	for _, line := range script.Lines(listing) {
		fields := strings.Split(line, "\t")
		if len(fields) != 5 || source == "apt" && (fields[4] == "config-files" || fields[4] == "not-installed") {
			continue
		}
		entry := value.NewDict("name", fields[0], "version", fields[1], "arch", fields[2], "source", source)
		if fields[2] == "(none)" {
			entry.Set("arch", nil)
		}
		if source == "apt" {
			entry.Set("category", fields[3])
		} else {
			entry.Update(value.NewDict("release", fields[3], "epoch", nil))
			if epoch, err := strconv.Atoi(fields[4]); err == nil {
				entry.Set("epoch", epoch)
			}
		}
		earlier, _ := found.Get(fields[0])
		versions, _ := earlier.([]any)
		found.Set(fields[0], append(versions, entry))
	}
}
