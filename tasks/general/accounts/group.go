package accounts

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type groupArgs struct {
	Name      string `arg:"name,required" doc:"The group."`
	State     string `arg:"state" default:"present" choices:"present,absent" doc:"Whether it exists."`
	GID       *int   `arg:"gid" min:"0" doc:"Its number."`
	NonUnique bool   `arg:"non_unique" doc:"Allow a gid that another group has."`
	System    bool   `arg:"system" doc:"Give a new group a number from the system's range."`
	Least     *int   `arg:"gid_min" min:"0" doc:"The lowest number for a new group."`
	Most      *int   `arg:"gid_max" min:"0" doc:"The highest."`
	Force     bool   `arg:"force" doc:"Remove it even if it is a user's primary group."`
}

func (a groupArgs) Validate() error {
	if a.NonUnique && a.GID == nil {
		return errors.New("non_unique needs gid")
	}
	return checkName(a.Name)
}

func groupModule() *module.Module {
	return module.New(module.Info{
		Name:    "group",
		Summary: "Add, renumber or remove a group.",
		Details: "The result is read back. The group root is never removed or renumbered. It returns name, state, gid and system.",
		Example: `- group:
    name: rdma
    gid: 4100`,
		Unsupported: []string{"local"},
	}, converge.Planner(groupArgs.look))
}

func (a groupArgs) look(ctx context.Context, work *converge.Work) error {
	seen, err := converge.Read(ctx, work.Host, lookUp+script.Section("group")+transport.Quote("look_up", "group", a.Name))
	if err != nil {
		return err
	}
	work.Result.Values = value.NewDict("name", a.Name, "state", a.State)
	var words script.Argv
	if a.GID != nil {
		words.Add("-g", strconv.Itoa(*a.GID))
		words.AddIf(a.NonUnique, "-o")
	}
	found := groupsIn(seen, "group")
	if len(found) > 0 && a.State == "present" {
		work.Outcome = value.NewDict("gid", found[0].gid, "system", a.System)
		work.Result.Values.Update(work.Outcome)
	}
	var program, before, after string
	switch {
	case len(found) == 0 && a.State == "present":
		program, before, after = "groupadd", "absent", "present"
		words.AddIf(a.System, "-r")
		addLimit(&words, "GID_MIN", a.Least)
		addLimit(&words, "GID_MAX", a.Most)
	case len(found) == 0 || a.State == "present" && (a.GID == nil || *a.GID == found[0].gid):
		return nil
	case found[0].gid == 0 && a.Name == "root":
		return errors.New("the group root will not be removed or renumbered")
	case a.State == "absent":
		program, words, before, after = "groupdel", nil, "present", "absent"
		words.AddIf(a.Force, "-f")
	default:
		program, before, after = "groupmod", fmt.Sprint("gid: ", found[0].gid), fmt.Sprint("gid: ", *a.GID)
	}
	work.Diff("group "+a.Name, before, after)
	work.Command("the group "+a.Name+" is not as wanted", "changing the group "+a.Name, program+" "+transport.Quote(append(words, a.Name)...))
	return nil
}
