package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

type tempfileArgs struct {
	State  string `arg:"state" default:"file" choices:"file,directory" doc:"What to make."`
	Path   string `arg:"path" doc:"The folder to make it in, if not TMPDIR or /tmp."`
	Prefix string `arg:"prefix" default:"ansible." doc:"The start of its name."`
	Suffix string `arg:"suffix" doc:"The end of its name."`
}

func (a tempfileArgs) Validate() error {
	if strings.Contains(a.Prefix+a.Suffix, "/") {
		return errors.New("prefix and suffix cannot hold a slash: give the folder as path")
	}
	return nil
}

func tempfileModule() *module.Module {
	return module.New(module.Info{
		Name:    "tempfile",
		Summary: "Make a temporary file or folder.",
		Details: "Only its owner may use it, and nothing removes it. It returns path, and is skipped in check mode.",
		Example: `- tempfile:
    state: directory
  register: build`,
	}, func(_ context.Context, host *module.Host, args tempfileArgs) (module.Plan, error) {
		return module.Plan{Unpredictable: true, Apply: func(ctx context.Context, result *module.Result) error {
			err := args.create(ctx, host, result)
			result.Changed = err == nil
			return err
		}}, nil
	})
}

func (a tempfileArgs) create(ctx context.Context, host *module.Host, result *module.Result) error {
	folder := cmp.Or(a.Path, "$TMPDIR")
	if err := host.Expand(ctx, &folder); err != nil {
		return err
	}
	if a.Path == "" && !strings.HasPrefix(folder, "/") {
		folder = "/tmp"
	}
	path := hostfile.Join(folder, a.Prefix+strings.ToLower(rand.Text()[:8])+a.Suffix)
	// Both refuse a name that is taken.
	create := "(umask 077; set -C; : >" + script.Path(path) + ")"
	if a.State == "directory" {
		create = "mkdir -m 700 " + script.Path(path)
	}
	view, err := hostfile.Survey{First: []string{create}, Paths: []string{path}, Extra: `say here "$PWD"`}.Run(ctx, host)
	if err != nil {
		return err
	}
	view.At(path).Report(result)
	if !strings.HasPrefix(path, "/") {
		path = hostfile.Join(view.Text("here"), path)
	}
	result.Set("path", path)
	return nil
}
