package run

import (
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
)

// addHost returns a host of the run, adding it to the record the first time.
func (r *runner) addHost(name string) *host {
	if r.hosts[name] == nil {
		r.hosts[name] = &host{name: name, nameValue: name, entry: len(r.record.Hosts), moves: &r.moves}
		r.record.Hosts = append(r.record.Hosts, record.Host{Name: name})
	}
	return r.hosts[name]
}

// beginPlay returns a play with the inventory and the hosts that earlier plays leave it.
func (r *runner) beginPlay(play *load.Play) (*playState, error) {
	state := &playState{Play: play, magic: play.Magic.Clone(), inventory: play.Inventory, globals: r.plan.Globals}
	if r.stopped != "" || !play.Late && r.reloaded == nil && len(r.additions) == 0 {
		return state, nil
	}
	if err := r.updateInventory(state); err != nil {
		return state, err
	}
	variables := r.plan.Scope(play, &play.Context, "")
	variables.Globals, variables.Inventory, variables.Runtime = state.globals, state.inventory, r.runtimeVars
	current, err := r.plan.WithCurrentHosts(play, variables)
	if err != nil {
		return state, err
	}
	if len(current.Hosts) == 0 {
		r.progress.Warn("the play " + r.secrets.Hide(play.Name) + " is skipped: no host matches " + r.secrets.Hide(current.Pattern))
	}
	current.Inventory = play.Inventory
	state.Play, state.magic = current, current.Magic
	return state, nil
}

// updateInventory gives a play the inventory as it now is.
func (r *runner) updateInventory(state *playState) error {
	base := state.Inventory
	if r.reloaded != nil {
		dir, _ := state.Magic.Get("playbook_dir")
		path, _ := dir.(string)
		inv, problems := r.reloaded.WithPlaybookDir(path)
		if base = inv; problems.Err() != nil {
			return problems
		}
	}
	inv, problems := base.With(r.additions)
	if problems.Err() != nil {
		return problems
	}
	state.inventory, state.globals, state.ownsInventory = inv, r.plan.Globals.With(inv), true
	return nil
}

// add applies what add_host and group_by gave.
func (b *batch) add(additions []inventory.Addition, hosts []*host) {
	if len(additions) == 0 {
		return
	}
	b.additions = append(b.additions, additions...)
	var err error
	if !b.ownsInventory {
		err = b.updateInventory(b.playState)
	} else if problems := b.inventory.Add(additions); problems.Err() != nil {
		err = problems
	}
	if b.globals = b.globals.With(b.inventory); err != nil {
		b.stopForMistake(err, hosts)
	}
}

func (b *batch) refreshInventory(hosts []*host) {
	inv, problems := inventory.Read(b.plan.Settings.Inventory.Origin())
	err := problems.Err()
	if err == nil {
		b.reloaded = inv
		err = b.updateInventory(b.playState)
	}
	if err == nil {
		err = b.dropUnselected()
	}
	if err != nil {
		b.stopForMistake(err, hosts)
	}
}

// dropUnselected ends the play, in this batch and later ones, for the hosts that it no longer selects.
func (b *batch) dropUnselected() error {
	selected, err := b.plan.Selected(b.Play, b.inventory)
	if err != nil {
		return err
	}
	stays := lists.Set(selected)
	gone := lists.Filter(b.Hosts, func(name string) bool { return !stays[name] && !b.hosts[name].ended })
	for _, name := range gone {
		b.hosts[name].end()
	}
	if len(gone) > 0 {
		b.progress.Warn("the play goes on without " + hostlist.Fold(gone) + ", which it no longer selects after refresh_inventory")
	}
	b.forgetLists()
	b.magic = b.magic.Clone()
	b.magic.Set("ansible_play_hosts_all", selected)
	return nil
}
