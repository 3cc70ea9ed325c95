package files

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/transport"
)

type copyArgs struct {
	Src     string `arg:"src" doc:"A file or folder on the control machine, looked for in files/ too. Of a folder that ends in /, only the content is copied."`
	Content any    `arg:"content" doc:"The text of the file, in place of src. A list or mapping is written as JSON."`
	destination
	RemoteSrc     bool          `arg:"remote_src" doc:"src is on the host."`
	DirectoryMode hostfile.Mode `arg:"directory_mode" doc:"The permissions of the folders that are created."`
	LocalFollow   *bool         `arg:"local_follow" doc:"Copy what the symbolic links in a folder lead to, rather than the links. The default is true, but false with remote_src."`
	Decrypt       bool          `arg:"decrypt" default:"true" doc:"Decrypt a src that Ansible Vault encrypted."`
	Checksum      string        `arg:"checksum" doc:"The SHA-1 that the file must have."`
}

func (a copyArgs) Validate() error {
	switch {
	case (a.Src == "") == (a.Content == nil):
		return errors.New("give either src or content")
	case a.Content != nil && a.RemoteSrc:
		return errors.New("remote_src needs src, not content")
	case a.Content != nil && strings.HasSuffix(a.Dest, "/"):
		return errors.New("with content, dest must name a file, not a folder")
	}
	return a.Check()
}

func (a copyArgs) followsLinks() bool {
	if a.LocalFollow == nil {
		return !a.RemoteSrc
	}
	return *a.LocalFollow
}

func (a copyArgs) Inputs() []module.Input {
	if a.RemoteSrc {
		return nil
	}
	return []module.Input{{Argument: "src", Path: a.Src, Folder: "files"}}
}

func copyModule() *module.Module {
	return module.New(module.Info{
		Name:     "copy",
		Overlaps: true,
		Summary:  "Put a file, a folder or some text on hosts.",
		Details: "Only files that differ are sent. Each lands under a temporary name, is verified, and then takes the place of the old one, " +
			"whose owner, group, mode, ACL, extended attributes and SELinux label it keeps. mode: preserve takes the mode of src, or 0600 for content.\n\n" +
			"It returns dest, and for one file checksum (SHA-1), size, mode, owner, group and backup_file.",
		Example: `- copy:
    src: opensm.conf
    dest: /etc/opensm/opensm.conf
    mode: "0644"
    backup: true

- copy:
    content: "options mlx5_core num_of_groups=4\n"
    dest: /etc/modprobe.d/mlx5.conf`,
		Unsupported: hostfile.Unsupported(),
	}, planCopy)
}

func planCopy(ctx context.Context, host *module.Host, args copyArgs) (module.Plan, error) {
	if err := host.Expand(ctx, &args.Dest); err != nil {
		return module.Plan{}, err
	}
	file := delivery{destination: args.destination, folderMode: args.DirectoryMode}
	switch {
	case args.RemoteSrc:
		return planRemoteCopy(ctx, host, args, file)
	case args.Content != nil:
		file.content.Source, file.sourceMode = transport.BytesSource([]byte(contentText(args.Content))), 0o600
	default:
		local, info, err := findLocal(host, args.Inputs()[0])
		if err != nil {
			return module.Plan{}, err
		}
		if info.IsDir() {
			items, err := localItems(host, local, args.followsLinks(), args.Decrypt)
			if err != nil {
				return module.Plan{}, err
			}
			plan, err := planTree(ctx, host, args, items)
			plan.Result.Set("src", filepath.Clean(local)+args.Src[len(strings.TrimSuffix(args.Src, "/")):])
			return plan, err
		}
		if file.content.Source, err = sourceDuringLogin(ctx, host, local, info, args.Decrypt); err != nil {
			return module.Plan{}, err
		}
		file.name, file.sourceMode, file.local = path.Base(local), modeBits(info.Mode()), info
	}
	if args.Checksum != "" {
		sum, err := digest(host, file.content.Source, crypto.SHA1)
		if err = errors.Join(err, args.verify(sum)); err != nil {
			return module.Plan{}, err
		}
	}
	plan, err := file.observeAndPlan(ctx, host)
	if args.Src != "" {
		plan.Result.Set("src", args.Src)
	}
	return plan, err
}

func (a copyArgs) verify(sum string) error {
	if a.Checksum != "" && !strings.EqualFold(a.Checksum, sum) {
		return fmt.Errorf("the file has the SHA-1 %s, not the checksum %s", sum, a.Checksum)
	}
	return nil
}

func planRemoteCopy(ctx context.Context, host *module.Host, args copyArgs, file delivery) (module.Plan, error) {
	if err := host.Expand(ctx, &args.Src); err != nil {
		return module.Plan{}, err
	}
	file.name = path.Base(args.Src)
	survey := file.survey()
	survey.Hash, survey.Tree, survey.Extra = append(survey.Hash, args.Src), args.Src, hostfile.AskDigest("checksum", "sha1", args.Src)
	view, err := survey.Run(ctx, host)
	if err != nil {
		return module.Plan{}, err
	}
	source := view.At(args.Src).Followed()
	if source.Kind == hostfile.Directory {
		items, err := remoteItems(ctx, host, args, source, view.Tree)
		if err != nil {
			return module.Plan{}, err
		}
		return planTree(ctx, host, args, items)
	}
	if err := errors.Join(readable(args.Src, source), args.verify(view.Digest("checksum"))); err != nil {
		return module.Plan{}, err
	}
	file.content.Remote, file.sourceMode = source, source.Mode
	plan, err := file.plan(ctx, host, view)
	plan.Result.Set("src", args.Src)
	plan.Result.Set("checksum", view.Digest("checksum"))
	return plan, err
}

// readable checks an entry that was to be hashed.
func readable(path string, entry hostfile.Entry) error {
	switch {
	case !entry.Exists():
		return fmt.Errorf("%s does not exist on the host", path)
	case entry.Kind != hostfile.Regular:
		return fmt.Errorf("%s is %v, not a file", path, entry.Kind)
	case entry.SHA256 == "":
		return fmt.Errorf("%s cannot be read", path)
	}
	return nil
}

// contentText writes lists and mappings byte for byte as Ansible does, so that a
// file it wrote is not seen as changed.
func contentText(content any) string {
	switch content.(type) {
	case []any, *value.Dict:
		return builtin.JSON(content)
	}
	return value.Text(content)
}
