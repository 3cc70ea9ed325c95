package files

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

type statArgs struct {
	Path          string `arg:"path,required,expand" aliases:"dest,name" doc:"The path to describe."`
	Follow        bool   `arg:"follow" doc:"Describe what a symbolic link leads to."`
	GetChecksum   bool   `arg:"get_checksum" default:"true" doc:"Return the checksum of a file, which means reading all of it."`
	Algorithm     string `arg:"checksum_algorithm" aliases:"checksum,checksum_algo" default:"sha1" choices:"md5,sha1,sha224,sha256,sha384,sha512" doc:"The kind of checksum."`
	GetMD5        bool   `arg:"get_md5" doc:"From older playbooks: return md5 too."`
	GetMime       bool   `arg:"get_mime" aliases:"mime,mime_type,mime-type" default:"true" doc:"Return mimetype and charset, which are unknown on a host without file."`
	GetAttributes bool   `arg:"get_attributes" aliases:"attr,attributes" default:"true" doc:"Return attr_flags, attributes and version, from lsattr."`
}

func statModule() *module.Module {
	return module.New(module.Info{
		Name:     "stat",
		Overlaps: true,
		Summary:  "Describe a file.",
		Details: "It returns stat, with exists and, if that is true, isreg, isdir, islnk, mode, size, mtime, uid, pw_name, checksum, lnk_target " +
			"and Ansible's other fields. A path that the user may not look at is an error.",
		Example: `- stat:
    path: /etc/infiniband/openib.conf
  register: openib`,
		Unsupported: []string{"get_selinux_context"},
	}, planStat)
}

//go:embed stat.sh
var statScript script.File

func (a statArgs) script() string {
	flag := strconv.FormatBool
	return statScript.With("item", script.Operand(a.Path), "algorithm", a.Algorithm, "follow", flag(a.Follow),
		"mime", flag(a.GetMime), "attributes", flag(a.GetAttributes), "checksum", flag(a.GetChecksum), "md5", flag(a.GetMD5))
}

func planStat(ctx context.Context, host *module.Host, args statArgs) (module.Plan, error) {
	var plan module.Plan
	view, err := hostfile.Survey{Paths: []string{args.Path}, Extra: args.script()}.Run(ctx, host)
	if err != nil {
		return plan, err
	}
	entry := view.At(args.Path)
	mustBeFolder := strings.HasSuffix(args.Path, "/")
	if args.Follow || mustBeFolder {
		entry = entry.Followed()
	}
	if !entry.Exists() || mustBeFolder && entry.Kind != hostfile.Directory {
		plan.Result.Set("stat", value.NewDict("exists", false))
		return plan, nil
	}
	stat := describe(args.Path, entry)
	for _, name := range nameless(entry) {
		stat.Delete(name)
	}
	access := view.Text("access")
	stat.Update(value.NewDict("readable", strings.Contains(access, "r"), "writeable", strings.Contains(access, "w"), "executable", strings.Contains(access, "x")))
	if sum := view.Digest("checksum"); sum != "" {
		stat.Set("checksum", sum)
	}
	if sum := view.Digest("md5"); sum != "" {
		stat.Set("md5", sum)
	}
	if args.GetMime {
		stat.Update(describeMime(view.Text("mime")))
	}
	if args.GetAttributes {
		stat.Update(describeFlags(view.Text("attributes")))
	}
	plan.Result.Set("stat", stat)
	return plan, nil
}

func describe(path string, e hostfile.Entry) *value.Dict {
	seconds := func(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }
	stat := value.NewDict("exists", true, "path", path, "mode", fmt.Sprintf("%04o", e.Mode),
		"isdir", e.Kind == hostfile.Directory, "ischr", e.Kind == hostfile.Character, "isblk", e.Kind == hostfile.Block,
		"isreg", e.Kind == hostfile.Regular, "isfifo", e.Kind == hostfile.FIFO, "islnk", e.Kind == hostfile.Link, "issock", e.Kind == hostfile.Socket,
		"uid", e.UID, "gid", e.GID, "pw_name", e.Owner, "gr_name", e.Group,
		"size", e.Size, "inode", int64(e.Inode), "dev", int64(e.Device), "nlink", e.Links,
		"atime", seconds(e.Accessed), "mtime", seconds(e.Modified), "ctime", seconds(e.Changed),
		"blocks", e.Blocks, "block_size", e.BlockSize, "device_type", int64(e.DeviceType),
		"isuid", e.Mode&0o4000 != 0, "isgid", e.Mode&0o2000 != 0)
	for i, name := range []string{"rusr", "wusr", "xusr", "rgrp", "wgrp", "xgrp", "roth", "woth", "xoth"} {
		stat.Set(name, e.Mode&(0o400>>i) != 0)
	}
	if e.Kind == hostfile.Link {
		stat.Set("lnk_source", cmp.Or(e.Followed().Path, fileArgs{Path: path, Src: e.LinkText}.linkSource()))
		stat.Set("lnk_target", e.LinkText)
	}
	return stat
}

// nameless lists the values for which the host has only a number.
func nameless(e hostfile.Entry) []string {
	var names []string
	if e.Owner == strconv.FormatInt(e.UID, 10) {
		names = append(names, "pw_name")
	}
	if e.Group == strconv.FormatInt(e.GID, 10) {
		names = append(names, "gr_name")
	}
	return names
}

func describeMime(answer string) *value.Dict {
	if kind, charset, ok := strings.Cut(strings.TrimSpace(answer), "; charset="); ok {
		return value.NewDict("mimetype", kind, "charset", charset)
	}
	return value.NewDict("mimetype", "unknown", "charset", "unknown")
}

func describeFlags(answer string) *value.Dict {
	fields := strings.Fields(answer)
	if len(fields) < 2 {
		return value.NewDict("version", nil, "attr_flags", "", "attributes", []any{})
	}
	meaning := map[rune]string{
		'A': "noatime", 'a': "append", 'c': "compressed", 'C': "nocow", 'd': "nodump", 'D': "dirsync", 'e': "extents", 'E': "encrypted",
		'h': "blocksize", 'i': "immutable", 'I': "indexed", 'j': "journalled", 'N': "inline", 's': "zero", 'S': "synchronous",
		't': "notail", 'T': "blockroot", 'u': "undelete", 'X': "compressedraw", 'Z': "compresseddirty",
	}
	flags := strings.ReplaceAll(fields[1], "-", "")
	var names []string
	for _, flag := range flags {
		if name, ok := meaning[flag]; ok {
			names = append(names, name)
		}
	}
	return value.NewDict("version", fields[0], "attr_flags", flags, "attributes", names)
}

type slurpArgs struct {
	Src string `arg:"src,required,expand" aliases:"path" doc:"The file on the host, of at most 64 MiB."`
}

func slurpModule() *module.Module {
	return module.New(module.Info{
		Name:     "slurp",
		Overlaps: true,
		Summary:  "Read a file into a variable.",
		Details:  "It returns content, in base64, with encoding and source.",
		Example: `- slurp:
    src: /sys/class/infiniband/mlx5_0/fw_ver
  register: firmware

- debug:
    msg: "{{ firmware.content | b64decode }}"`,
	}, planSlurp)
}

func planSlurp(ctx context.Context, host *module.Host, args slurpArgs) (module.Plan, error) {
	view, err := hostfile.Survey{Paths: []string{args.Src}, Read: args.Src}.Run(ctx, host)
	if err != nil {
		return module.Plan{}, err
	}
	switch entry := view.At(args.Src).Followed(); {
	case !entry.Exists():
		return module.Plan{}, fmt.Errorf("file not found: %s", args.Src)
	case entry.Kind != hostfile.Regular:
		return module.Plan{}, fmt.Errorf("%s is %v, not a file", args.Src, entry.Kind)
	}
	values := value.NewDict("content", base64.StdEncoding.EncodeToString([]byte(view.Content)), "source", args.Src, "encoding", "base64")
	return module.Plan{Result: module.Result{Values: values}}, nil
}
