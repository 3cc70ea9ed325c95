package files

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type fetchArgs struct {
	Src           string `arg:"src,required,expand" doc:"The file on the host."`
	Dest          string `arg:"dest,required" doc:"A folder on the control machine, relative to the playbook. The file is saved as dest/HOST/src."`
	Flat          bool   `arg:"flat" doc:"Save the file as dest itself or, if that ends in /, in it under its own name."`
	FailOnMissing bool   `arg:"fail_on_missing" default:"true" doc:"Fail if src is not a readable file."`
	Verify        bool   `arg:"validate_checksum" default:"true" doc:"Accepted for Ansible's sake: every transfer is verified."`
}

func fetchModule() *module.Module {
	return module.New(module.Info{
		Name:    "fetch",
		Summary: "Copy a file from hosts to the control machine.",
		Details: "A file that is already there is not fetched again, and nothing is ever written outside dest. " +
			"The copy is readable only by its owner. It returns dest, file and checksum (SHA-1). Check mode skips the transfer.",
		Example: `- fetch:
    src: /var/log/opensm.log
    dest: logs`,
	}, planFetch)
}

// localPlace returns the folder that the user named, and the file's path in it.
func (a fetchArgs) localPlace(host *module.Host) (folder, name string, err error) {
	folder = source.ExpandHome(a.Dest)
	if !filepath.IsAbs(folder) && len(host.Files) > 0 {
		folder = filepath.Join(host.Files[len(host.Files)-1], folder)
	}
	// The host has a say in src, through ~ and $NAME; rooted, it cannot climb.
	rooted := path.Clean("/" + a.Src)
	switch {
	case !a.Flat && (strings.Contains(host.Name, "/") || !filepath.IsLocal(host.Name)):
		return "", "", fmt.Errorf("the host's name %q cannot name a folder; use flat", host.Name)
	case !a.Flat:
		name = host.Name + rooted
	case strings.HasSuffix(a.Dest, "/"):
		name = path.Base(rooted)
	default:
		folder, name = filepath.Dir(folder), filepath.Base(folder)
	}
	if rooted == "/" || !filepath.IsLocal(name) {
		return "", "", fmt.Errorf("%q cannot be saved in %s", a.Src, folder)
	}
	folder, err = filepath.Abs(folder)
	return folder, name, err
}

func planFetch(ctx context.Context, host *module.Host, args fetchArgs) (module.Plan, error) {
	var plan module.Plan
	folder, name, err := args.localPlace(host)
	if err != nil {
		return plan, err
	}
	local := filepath.Join(folder, name)
	survey, existing := hostfile.Survey{Paths: []string{args.Src}}, (*transport.Source)(nil)
	if info, err := os.Lstat(local); err == nil && info.IsDir() {
		return plan, fmt.Errorf("%s is a folder; end dest with / to fetch into it", local)
	} else if err == nil && info.Mode().IsRegular() {
		if existing, err = transport.FileSource(local); err != nil {
			return plan, err
		}
		survey = hostfile.Survey{Hash: []string{args.Src}, Large: hostfile.IsLarge(1, existing.Size())}
	}
	survey.Extra = fmt.Sprintf("[ -f %[1]s ] && [ -r %[1]s ] && say readable", script.Path(args.Src))
	view, err := survey.Run(ctx, host)
	if err != nil {
		return plan, err
	}
	plan.Result.Set("file", args.Src)
	remote := view.At(args.Src).Followed()
	if !view.Has("readable") {
		remote.SHA256 = ""
		err := readable(args.Src, remote)
		if args.FailOnMissing {
			return plan, err
		}
		plan.Result.Set("msg", fmt.Sprintf("%v, not transferring, ignored", err))
		return plan, nil
	}
	plan.Result.Set("dest", local)
	if existing != nil && existing.SHA256() == remote.SHA256 {
		err := setDigests(host, existing, true, &plan.Result)
		return plan, err
	}
	plan.Unpredictable = true
	plan.Apply = func(ctx context.Context, result *module.Result) error {
		if err := makeLocalFolders(folder, filepath.Dir(name)); err != nil {
			return err
		}
		if err := host.Fetch(ctx, script.Operand(args.Src), local); err != nil || host.ResultUnread {
			return err
		}
		fetched, err := transport.FileSource(local)
		if err != nil {
			return err
		}
		err = setDigests(host, fetched, true, result)
		sum, _ := result.Values.Get("checksum")
		result.Set("remote_checksum", sum)
		result.Set("remote_md5sum", nil)
		return err
	}
	return plan, nil
}

// makeLocalFolders refuses links that lead out of folder.
func makeLocalFolders(folder, below string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(below, 0o777); err != nil {
		return err
	}
	_, err = root.Stat(below)
	return err
}
