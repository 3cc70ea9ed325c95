package kernel

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type mountArgs struct {
	Path    string `arg:"path,required" aliases:"name" doc:"The mount point, which is created if need be."`
	State   string `arg:"state,required" choices:"mounted,present,ephemeral,remounted,unmounted,absent,absent_from_fstab" doc:"mounted and absent act on the mount and on fstab; present and absent_from_fstab only on fstab; the others only on the mount. remounted always acts, as does ephemeral on what is already mounted."`
	Source  string `arg:"src" doc:"What to mount."`
	Type    string `arg:"fstype" doc:"The type of file system."`
	Options string `arg:"opts" doc:"Mount options, with commas between."`
	Dump    int    `arg:"dump" min:"0" doc:"The fifth field of fstab."`
	Pass    int    `arg:"passno" min:"0" doc:"The sixth field of fstab: the order of checks at boot."`
	Boot    bool   `arg:"boot" default:"true" doc:"false adds noauto."`
	Table   string `arg:"fstab" default:"/etc/fstab" doc:"The file to edit."`
	Backup  bool   `arg:"backup" doc:"Keep the old fstab beside the new one, with the time in its name."`
}

func (a mountArgs) is(states ...string) bool { return slices.Contains(states, a.State) }

func (a mountArgs) Validate() error {
	switch swap := a.Path == "none" || a.Path == "swap"; {
	case a.is("mounted", "present", "ephemeral") && (a.Source == "" || a.Type == ""):
		return fmt.Errorf("state: %s needs src and fstype", a.State)
	case swap && !a.is("present", "absent", "absent_from_fstab"):
		return errors.New("swap is not mounted: use state: present, and swapon")
	case !swap && !path.IsAbs(a.Path):
		return fmt.Errorf("path must be absolute, not %q", a.Path)
	case path.Clean(a.Path) == "/" && a.is("absent", "unmounted", "absent_from_fstab"):
		return errors.New("refusing to take away the root file system")
	case strings.HasPrefix(a.Source, "-") || strings.HasPrefix(a.Source, "#"):
		return fmt.Errorf("%q cannot be mounted", a.Source)
	}
	return oneLine(a.Path, a.Source, a.Type, a.Options, a.Table)
}

func mountModule() *module.Module {
	return module.New(module.Info{
		Name:    "mount",
		Summary: "Mount file systems, and keep them in fstab.",
		Details: "With state: mounted, fstab is written only once the mount has worked. If the place holds another file system than src, and fstab did not put it there, " +
			"the task fails. absent removes the mount point only if it is empty. It returns name, src, fstype, opts, dump, passno, fstab and backup_file.",
		Example: `- mount:
    path: /scratch
    src: storage-ib:/scratch
    fstype: nfs
    opts: proto=rdma,port=20049,_netdev
    state: mounted`,
		Unsupported: []string{"opts_no_log"},
	}, converge.Planner(mountArgs.look))
}

func (a mountArgs) entry() entry {
	options := cmp.Or(a.Options, "defaults")
	if !a.Boot && !slices.Contains(strings.Split(options, ","), "noauto") {
		options += ",noauto"
	}
	return entry{a.Source, a.Path, a.Type, options, strconv.Itoa(a.Dump), strconv.Itoa(a.Pass)}
}

//go:embed mount.sh
var describeMount script.File

func (a mountArgs) look(ctx context.Context, work *converge.Work) error {
	a.Path, a.Table = path.Clean(a.Path), script.Operand(a.Table)
	seen, err := converge.Read(ctx, work.Host, describeMount.With("place", a.Path, "source", a.Source), script.Path(a.Table))
	if err != nil {
		return err
	}
	wanted := a.entry()
	work.Result.Values = value.NewDict("name", a.Path, "src", a.Source, "fstype", a.Type, "opts", wanted.options, "dump", wanted.dump, "passno", wanted.pass,
		"fstab", a.Table, "backup_file", "", "boot", map[bool]string{false: "no", true: "yes"}[a.Boot])
	current, mounted := lastFor(seen.Text("mounts"), entry{path: cmp.Or(seen.Line("place"), a.Path)})
	// An automount point is not yet the file system.
	mounted = mounted && path.IsAbs(a.Path) && current.kind != "autofs"
	switch {
	case a.is("mounted", "ephemeral", "remounted") && mounted:
		err = a.adjust(work, seen, current)
	case a.is("mounted", "ephemeral"):
		work.Diff("mount "+a.Path, "not mounted", wanted.String())
		work.Command(a.Path+" is not mounted", "mounting "+a.Path, "(umask 022 && mkdir -p "+script.Path(a.Path)+") 2>/dev/null || [ -e "+script.Path(a.Path)+" ] || mkdir -p "+script.Path(a.Path), a.mountCommand())
	case a.is("remounted"):
		work.Diff("mount "+a.Path, "not mounted", "mounted")
		work.Command(a.Path+" is not mounted", "mounting "+a.Path, a.tableCommand(a.Options))
	case a.is("unmounted", "absent") && mounted:
		work.Diff("mount "+a.Path, current.String(), "not mounted")
		work.Command(a.Path+" is still mounted", "unmounting "+a.Path, "umount "+script.Path(a.Path))
	}
	if err != nil || a.is("ephemeral", "remounted", "unmounted") {
		return err
	}
	if text := editTable(seen.Files[a.Table], wanted, a.is("mounted", "present")); text != seen.Files[a.Table] {
		err = work.Write(ctx, seen, converge.File{Path: a.Table, Text: text, Backup: a.Backup})
	}
	if a.is("absent") && work.Pending() && path.IsAbs(a.Path) && !work.Confirming {
		work.Command("", "removing the mount point", "rmdir "+script.Path(a.Path)+" 2>/dev/null || :")
	}
	return err
}

func (a mountArgs) mountCommand() string {
	return transport.Quote("mount", "-t", a.Type, "-o", a.entry().options, a.Source, a.Path)
}

// tableCommand mounts what fstab has for the place.
func (a mountArgs) tableCommand(options string) string {
	words := script.Argv{"mount"}
	words.AddIf(a.Table != "/etc/fstab", "-T", a.Table)
	words.AddIf(options != "", "-o", options)
	return transport.Quote(append(words, a.Path)...)
}

// adjust plans for a place that has something mounted.
func (a mountArgs) adjust(work *converge.Work, seen converge.Seen, current entry) error {
	wanted := a.entry()
	listed, isListed := lastFor(seen.Files[a.Table], wanted)
	replace := "umount " + script.Path(a.Path) + " && { " + a.mountCommand() + " || { " + a.tableCommand("") + "; false; }; }"
	switch {
	case a.is("remounted") && !work.Confirming:
		work.Command("", "remounting "+a.Path, a.tableCommand(strings.TrimSuffix("remount,"+a.Options, ",")))
	case a.is("remounted"):
	case !a.isMounted(seen, current):
		if !a.is("mounted") || !isListed || listed.source == wanted.source && listed.kind == wanted.kind {
			return fmt.Errorf("%s holds %s (%s), not %s: unmount it first, with state: unmounted", a.Path, current.source, current.kind, a.Source)
		}
		work.Diff("mount "+a.Path, current.String(), wanted.String())
		work.Command(a.Path+" holds "+current.source, "replacing the mount at "+a.Path, replace)
	case !work.Confirming && (a.is("ephemeral") || !isListed || listed.options != wanted.options):
		work.Diff("mount "+a.Path, current.options, wanted.options)
		// With both source and place, mount does not add the old options from fstab.
		remount := transport.Quote("mount", "-o", "remount,"+wanted.options, a.Source, a.Path)
		if a.is("mounted") && isListed {
			// NFS and others take new options only from a new mount.
			remount += " || { " + replace + "; }"
		}
		work.Command("", "remounting "+a.Path, remount)
	}
	return nil
}

// isMounted is false if what is mounted is known to be something else.
func (a mountArgs) isMounted(seen converge.Seen, current entry) bool {
	options := strings.Split(a.Options, ",")
	switch devices := strings.Fields(seen.Text("device")); {
	case slices.Contains(options, "bind") || slices.Contains(options, "rbind"):
		return seen.Has("bound")
	case len(devices) > 0:
		return slices.Contains(devices, current.source) || current.source == "/dev/root"
	case strings.HasPrefix(a.Type, "nfs"):
		return path.Clean(current.source) == path.Clean(a.Source)
	}
	return a.Type == "auto" || strings.Contains(current.kind, a.Type) || strings.HasPrefix(current.kind, "fuse") || a.Type == "smb3" || strings.Contains(a.Type, ",")
}
