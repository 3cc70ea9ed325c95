package accounts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type getentArgs struct {
	Database string `arg:"database,required" doc:"The database, as in passwd, group or hosts."`
	Key      string `arg:"key" doc:"The entry to look up. Without it, all are listed."`
	Service  string `arg:"service" doc:"The one source to ask, as in files."`
	Split    string `arg:"split" doc:"What parts the fields, if not the database's usual colon or space."`
	FailKey  bool   `arg:"fail_key" default:"true" doc:"Fail if the key is not found. Otherwise its value is null."`
}

func getentModule() *module.Module {
	return module.New(module.Info{
		Name:    "getent",
		Summary: "Look up users, groups, hosts and the like.",
		Details: "It sets the fact getent_DATABASE, which maps each entry's first field to a list of the others.",
		Example: `- getent:
    database: passwd
    key: slurm`,
	}, planGetent)
}

func planGetent(ctx context.Context, host *module.Host, args getentArgs) (plan module.Plan, err error) {
	const notFound = 2
	words := script.Argv{"getent"}
	words.AddIf(args.Service != "", "-s", args.Service)
	words.Add("--", args.Database)
	words.AddIf(args.Key != "", args.Key)
	ran, err := host.Run(ctx, transport.Command{Script: transport.Quote(words...)})
	entries := value.NewDict()
	switch {
	case err == nil && ran.Status == notFound && args.FailKey:
		return plan, fmt.Errorf("%q could not be found in the database %s", args.Key, args.Database)
	case err == nil && ran.Status == notFound:
		entries.Set(args.Key, nil)
		plan.Result.Set("msg", "One or more supplied key could not be found in the database.")
	default:
		output, err := module.OutputOf("asking getent", ran, err)
		if err != nil {
			return plan, err
		}
		entries = args.parse(output)
	}
	name := "getent_" + args.Database
	plan.Result.Facts = value.NewDict(name, entries)
	plan.Result.Set("ansible_facts", plan.Result.Facts)
	return plan, nil
}

// parse gives a key that has several entries a list of lists.
func (a getentArgs) parse(output string) *value.Dict {
	if a.Split == "" && slices.Contains([]string{"passwd", "shadow", "group", "gshadow"}, a.Database) {
		a.Split = ":"
	}
	entries, all := value.NewDict(), map[string][]any{}
	for _, line := range script.Lines(output) {
		fields := strings.Fields(line)
		if a.Split != "" {
			fields = strings.Split(line, a.Split)
		}
		if len(fields) == 0 {
			continue
		}
		key := fields[0]
		all[key] = append(all[key], value.Strings(fields[1:]))
		if entries.Set(key, all[key]); len(all[key]) == 1 {
			entries.Set(key, all[key][0])
		}
	}
	return entries
}
