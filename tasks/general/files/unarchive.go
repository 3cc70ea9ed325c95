package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"rdmarun/internal/module"
	"rdmarun/tasks/general/download"
	"rdmarun/tasks/host/archive"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type unarchiveArgs struct {
	Src           string   `arg:"src,required" doc:"An archive on the control machine, looked for in files/ too."`
	Dest          string   `arg:"dest,required,expand" doc:"The folder to unpack into. It must exist, and keeps its own attributes."`
	RemoteSrc     bool     `arg:"remote_src" doc:"src is on the host, or is a URL that the host downloads, even in check mode."`
	ValidateCerts bool     `arg:"validate_certs" default:"true" doc:"Verify the certificate of that URL's server."`
	Copy          *bool    `arg:"copy" doc:"The opposite of remote_src, from older playbooks."`
	Creates       string   `arg:"creates,expand" doc:"If this path exists, nothing is done."`
	Include       []string `arg:"include" doc:"Unpack only these members."`
	Exclude       []string `arg:"exclude" doc:"Patterns of members to leave out."`
	ExtraOpts     []string `arg:"extra_opts" doc:"Options for tar: --strip-components, --exclude, --wildcards, --no-same-owner, --no-same-permissions, --touch, --xattrs, --acls, --selinux. For unzip: -j."`
	ListFiles     bool     `arg:"list_files" doc:"Return the names of the members as files."`
	hostfile.Attributes
}

func (a unarchiveArgs) onHost() bool { return a.RemoteSrc || a.Copy != nil && !*a.Copy }

func (a unarchiveArgs) Validate() error {
	switch {
	case a.RemoteSrc && a.Copy != nil:
		return errors.New("give remote_src or copy, not both")
	case len(a.Include) > 0 && len(a.Exclude) > 0:
		return errors.New("give include or exclude, not both")
	case download.IsURL(a.Src) && !a.onHost():
		return errors.New("a URL as src needs remote_src: true")
	}
	_, err := archive.ParseOptions(a.Include, a.Exclude, a.ExtraOpts)
	return err
}

func (a unarchiveArgs) Inputs() []module.Input {
	if a.onHost() {
		return nil
	}
	return []module.Input{{Argument: "src", Path: a.Src, Folder: "files"}}
}

func unarchiveModule() *module.Module {
	return module.New(module.Info{
		Name:    "unarchive",
		Summary: "Unpack a tar or zip archive on hosts.",
		Details: "A tar archive may be compressed with gzip, bzip2, xz, lzma or zstd. Hosts need GNU tar and that compressor, or unzip.\n\n" +
			"The control machine reads the archive once a run, and compares each member's content with the host's file; the archive is sent only if one differs. " +
			"With remote_src, it is therefore downloaded once a run from one host, unless creates ends the task first. " +
			"An archive is refused if a member is absolute, climbs with .., or passes through one of its own links.",
		Example: `- unarchive:
    src: perftest-24.10.tar.gz
    dest: /opt/perftest
    extra_opts: [--strip-components=1]`,
		Unsupported: hostfile.Unsupported("decrypt", "keep_newer", "io_buffer_size"),
	}, planUnarchive)
}

func planUnarchive(ctx context.Context, host *module.Host, args unarchiveArgs) (module.Plan, error) {
	if args.Creates != "" {
		view, err := hostfile.Survey{Paths: []string{args.Creates}}.Run(ctx, host)
		if err != nil {
			return module.Plan{}, err
		}
		if view.At(args.Creates).Followed().Exists() {
			result := module.Result{Skipped: true}
			result.Set("msg", "skipped, since "+args.Creates+" exists")
			return module.Plan{Result: result}, nil
		}
	}
	if !download.IsURL(args.Src) {
		return planUnpacking(ctx, host, args)
	}
	return download.Source{URL: args.Src, ValidateCerts: args.ValidateCerts}.Plan(ctx, host, "", func(path string) (module.Plan, error) {
		args.Src = path
		return planUnpacking(ctx, host, args)
	})
}

func planUnpacking(ctx context.Context, host *module.Host, args unarchiveArgs) (module.Plan, error) {
	job := &unpacking{unarchiveArgs: args, host: host}
	job.options, _ = archive.ParseOptions(args.Include, args.Exclude, args.ExtraOpts) // Validate has refused what is malformed.
	open := job.openLocal
	if args.onHost() {
		open = job.openRemote
	}
	err := open(ctx)
	if err == nil {
		job.members, err = job.archive.Unpacked(job.options)
	}
	if err != nil {
		return module.Plan{}, fmt.Errorf("%s: %w", args.Src, err)
	}
	return job.plan(ctx)
}

func (u *unpacking) openLocal(ctx context.Context) error {
	local, _, err := findLocal(u.host, u.Inputs()[0])
	if err != nil {
		return err
	}
	if u.source, err = u.host.Source(local); err != nil {
		return err
	}
	u.archive, err = module.UntilSuccess(u.host.Memo, u.source.SHA256(), func() (*archive.Archive, error) { return archive.Read(ctx, local) })
	return err
}

func (u *unpacking) openRemote(ctx context.Context) error {
	if err := u.host.Expand(ctx, &u.Src); err != nil {
		return err
	}
	view, err := hostfile.Survey{Hash: []string{u.Src}, Large: true}.Run(ctx, u.host)
	if err != nil {
		return err
	}
	remote := view.At(u.Src).Followed()
	if err := readable("the archive", remote); err != nil {
		return err
	}
	u.archive, err = module.UntilSuccess(u.host.Memo, remote.SHA256, func() (*archive.Archive, error) { return u.download(ctx, remote.SHA256) })
	return err
}

func (u *unpacking) download(ctx context.Context, sha256 string) (*archive.Archive, error) {
	folder, err := os.MkdirTemp("", "rdmarun-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	local := filepath.Join(folder, "archive")
	if err := u.host.Fetch(ctx, script.Operand(u.Src), local); err != nil {
		return nil, err
	}
	fetched, err := transport.FileSource(local)
	if err != nil {
		return nil, err
	}
	if fetched.SHA256() != sha256 {
		return nil, errors.New("the archive changed while it was being read")
	}
	return archive.Read(ctx, local)
}
