package hostfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// Attributes are the arguments that all modules which make files share.
type Attributes struct {
	Owner string `arg:"owner" doc:"The owner's name or number."`
	Group string `arg:"group" doc:"The group's name or number."`
	Mode  Mode   `arg:"mode" doc:"The permissions, as in \"0644\" or u=rw,go=r. Without it, an old file keeps its own and a new one follows the umask."`
}

// Unsupported lists Ansible's shared file arguments that rdmarun lacks, and more.
func Unsupported(more ...string) []string {
	return append([]string{"attributes", "attr", "selevel", "serole", "setype", "seuser", "unsafe_writes"}, more...)
}

// RefusePreserve is the check of a module that has no source to take a mode from.
func (a Attributes) RefusePreserve() error {
	if a.Mode.Preserve {
		return errors.New("mode: preserve needs a source file, as copy and template have")
	}
	return nil
}

// Wanted is Attributes with the owner and group looked up on a host.
type Wanted struct {
	Mode Mode
	// Warnings name the accounts that check mode assumes an earlier task creates.
	Warnings []string

	owner, group *account
	umask        uint32
}

type account struct {
	name string
	id   int64
}

func knownID(name string) (int64, bool) {
	id, err := strconv.ParseUint(name, 10, 32)
	if name == "root" {
		return 0, true
	}
	return int64(id), err == nil
}

// groupLookup falls back to /etc/group where there is no getent.
const groupLookup = `{ getent group -- "$group" || while IFS= read -r line; do
	case $line in "$group":*) printf '%s\n' "$line"; break ;; esac
done </etc/group; } 2>/dev/null
`

func (a Attributes) lookupScript() string {
	text := ""
	if _, known := knownID(a.Owner); a.Owner != "" && !known {
		text += script.Section("user") + transport.Quote("id", "-u", "--", a.Owner) + " 2>/dev/null\n"
	}
	if _, known := knownID(a.Group); a.Group != "" && !known {
		text += script.Section("group") + "group=" + transport.Quote(a.Group) + "\n" + groupLookup
	}
	return text
}

func (a Attributes) resolve(view *View, checkMode bool) (Wanted, error) {
	wanted := Wanted{Mode: a.Mode, umask: view.Umask}
	var failure error
	find := func(kind, name, answer string) *account {
		if name == "" {
			return nil
		}
		for _, text := range []string{name, strings.TrimSpace(answer)} {
			if id, ok := knownID(text); ok {
				return &account{name, id}
			}
		}
		if err := fmt.Errorf("the host has no %s %q", kind, name); checkMode {
			wanted.Warnings = append(wanted.Warnings, err.Error()+" yet")
		} else {
			failure = err
		}
		return &account{name, -1}
	}
	groupFields := append(strings.Split(view.Text("group"), ":"), "", "")
	wanted.owner = find("user", a.Owner, view.Text("user"))
	wanted.group = find("group", a.Group, groupFields[2])
	return wanted, failure
}

// WithMode returns w with another mode.
func (w Wanted) WithMode(mode Mode) Wanted {
	w.Mode = mode
	return w
}

// Of returns entry as it should be.
func (w Wanted) Of(entry Entry) Entry {
	after := entry
	if w.owner != nil && w.owner.id != entry.UID {
		after.UID, after.Owner = w.owner.id, w.owner.name
	}
	if w.group != nil && w.group.id != entry.GID {
		after.GID, after.Group = w.group.id, w.group.name
	}
	if entry.Kind == Regular && (after.UID != entry.UID || after.GID != entry.GID) {
		// As chown does: a program must not come to run as its new owner unasked.
		after.Mode &^= 0o6000
	}
	if entry.Kind != Link {
		after.Mode = w.Mode.Apply(after.Mode, entry.Kind == Directory, w.umask)
	}
	return after
}

// ownership returns chown's operand, or "" if neither owner nor group is wanted.
func (w Wanted) ownership() string {
	text := ""
	if w.owner != nil {
		text = strconv.FormatInt(w.owner.id, 10)
	}
	if w.group != nil {
		text += ":" + strconv.FormatInt(w.group.id, 10)
	}
	return text
}

// chmod has five digits, without which GNU's keeps a folder's set-group-ID bit.
func chmod(mode uint32) string { return fmt.Sprintf("chmod %05o", mode) }

// Fresh returns what a new entry in parent would be like.
func (v *View) Fresh(path string, kind Kind, parent Entry) Entry {
	entry := Entry{Path: Tidy(path), Kind: kind, Links: 1, UID: v.Self.UID, GID: v.Self.GID, Owner: v.Self.Owner, Group: v.Self.Group}
	entry.Mode = 0o666 &^ v.Umask
	if kind == Directory {
		entry.Mode = 0o777&^v.Umask | parent.Mode&0o2000
	}
	if parent.Mode&0o2000 != 0 {
		entry.GID, entry.Group = parent.GID, parent.Group
	}
	return entry
}

// Changes gathers changes of attributes, to make them with few commands.
type Changes struct {
	Diffs []module.Diff

	owners, modes []fileCommand
}

type fileCommand struct{ command, path string }

// Add notes what entry lacks, and returns it as it will be.
func (c *Changes) Add(entry Entry, wanted Wanted) Entry {
	after := wanted.Of(entry)
	reowned := after.UID != entry.UID || after.GID != entry.GID
	if reowned {
		c.owners = append(c.owners, fileCommand{"chown -h " + wanted.ownership(), entry.Path})
	}
	if after.Mode != entry.Mode || reowned && after.Mode&0o6000 != 0 {
		c.modes = append(c.modes, fileCommand{chmod(after.Mode), entry.Path})
	}
	c.Diffs = append(c.Diffs, attributeDiff(entry, after)...)
	return after
}

// Commands returns nothing if all is as it should be.
func (c *Changes) Commands() []string {
	var commands []string
	for _, group := range lists.GroupBy(slices.Concat(c.owners, c.modes), func(f fileCommand) string { return f.command }) {
		for _, batch := range batches(lists.Map(group, func(f fileCommand) string { return f.path })) {
			commands = append(commands, group[0].command+" "+batch)
		}
	}
	return commands
}

func attributeDiff(before, after Entry) []module.Diff {
	text := func(e Entry) string {
		return fmt.Sprintf("owner: %s\ngroup: %s\nmode: %04o\n", e.Owner, e.Group, e.Mode)
	}
	if text(before) == text(after) {
		return nil
	}
	return []module.Diff{{Name: before.Path + " (attributes)", Before: text(before), After: text(after)}}
}

// StateDiff shows a path that changes its kind.
func StateDiff(path, before, after string) module.Diff {
	return module.Diff{Name: path, Before: "state: " + before + "\n", After: "state: " + after + "\n"}
}

// MakeFolder returns the commands that create what is missing of folder's
// lineage, which the view must hold. The view then shows those folders as made.
func (v *View) MakeFolder(folder string, wanted Wanted) ([]string, error) {
	var missing []string
	var changes Changes
	var parent Entry
	for _, path := range Lineage(folder) {
		entry := v.At(path)
		switch {
		case !entry.Exists():
			missing = append(missing, path)
			entry = changes.Add(v.Fresh(path, Directory, parent), wanted)
			v.entries[path] = entry
		case entry.Followed().Kind != Directory:
			return nil, fmt.Errorf("%s is %v, not a folder", path, entry.Kind)
		}
		parent = entry.Followed()
	}
	if len(missing) == 0 {
		return nil, nil
	}
	// With -p, hosts that share a file system do not trip each other.
	return append([]string{"mkdir -p " + shellWords(missing)}, changes.Commands()...), nil
}
