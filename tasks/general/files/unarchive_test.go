package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module/moduletest"
)

// tarOf archives files that hold their own names, and links written as "name -> target".
func tarOf(t *testing.T, members ...string) string {
	t.Helper()
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, member := range members {
		header := &tar.Header{Name: member, Mode: 0o664, Size: int64(len(member)), Format: tar.FormatGNU}
		if name, target, ok := strings.Cut(member, " -> "); ok {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
		} else if name, target, ok := strings.Cut(member, " => "); ok {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
		}
		must(t, writer.WriteHeader(header))
		_, err := writer.Write([]byte(member[:header.Size]))
		must(t, err)
	}
	must(t, writer.Close())
	return out.String()
}

func zipOf(t *testing.T, members ...string) string {
	t.Helper()
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, member := range members {
		header := &zip.FileHeader{Name: member}
		header.SetMode(0o664)
		content, err := writer.CreateHeader(header)
		must(t, err)
		_, err = content.Write([]byte(member))
		must(t, err)
	}
	must(t, writer.Close())
	return out.String()
}

func needs(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

func TestEveryCompression(t *testing.T) {
	for _, program := range []string{"cat", "gzip", "bzip2", "xz", "lzma", "zstd"} {
		t.Run(program, func(t *testing.T) {
			needs(t, program)
			s := newSite(t)
			compress := exec.CommandContext(t.Context(), program)
			compress.Stdin = strings.NewReader(tarOf(t, "top/a", "top/link -> a", "top/hard => top/a"))
			packed, err := compress.Output()
			must(t, err)
			s.write("bundle", string(packed))
			s.write("out/mine", "")
			s.converges("unarchive", `{src: bundle, dest: "{{ D }}/out"}`)
			s.hasOnly("out", "mine", "top")
			s.holds("out/top/link", "top/a")
			s.write("cut", string(packed[:min(len(packed)-10, 515)]))
			s.refuses("unarchive", `{src: cut, dest: "{{ D }}/out"}`, "not a whole")
		})
	}
}

func TestUnarchiveWithAwkwardNames(t *testing.T) {
	for program, pack := range map[string]func(*testing.T, ...string) string{"tar": tarOf, "unzip": zipOf} {
		for i, name := range awkwardNames {
			t.Run(fmt.Sprint(program, i), func(t *testing.T) {
				needs(t, program)
				s := newSite(t)
				name = strings.TrimSuffix(name, "é\xff")
				s.variables.Update(value.NewDict("N", name, "R", i%2 == 0))
				s.write(name+".archive", pack(t, name, "sub/"+name, "sub/skip.o"))
				must(t, os.Mkdir(s.path(name), 0o755))
				s.converges("unarchive", `{src: "{{ D }}/{{ N }}.archive", dest: "{{ D }}/{{ N }}", remote_src: "{{ R }}", exclude: ["*.o"], mode: g-w}`)
				s.holds(name+"/"+name, name)
				s.hasOnly(name, name, "sub")
				s.hasOnly(name+"/sub", name)
			})
		}
	}
}

type transfers struct {
	moduletest.Silent
	count atomic.Int64
}

func (p *transfers) Transferred(string, string, int64, int64) { p.count.Add(1) }

func TestNothingIsSentTwice(t *testing.T) {
	s := newSite(t)
	progress := &transfers{}
	s.host.Progress = progress
	s.write("bundle", tarOf(t, "a", "b")+strings.Repeat("\x00", 1<<20))
	s.write("out/a", "x")
	for name, args := range map[string]string{"unarchive": `{src: bundle, dest: "{{ D }}/out"}`, "copy": `{src: bundle, dest: "{{ D }}/copy"}`} {
		s.run(name, args)
		first := progress.count.Swap(0)
		if s.run(name, args); first == 0 || progress.count.Load() != 0 {
			t.Errorf("%s reported %d transfers, and then %d", name, first, progress.count.Load())
		}
	}
	// The same size and time must not hide other content.
	s.write("out/a", "z")
	must(t, os.Chtimes(s.path("out/a"), time.Unix(0, 0), time.Unix(0, 0)))
	s.converges("unarchive", `{src: bundle, dest: "{{ D }}/out"}`)
	s.holds("out/a", "a")
}

func TestAFailedUnpackingNamesTheArchive(t *testing.T) {
	s := newSite(t)
	s.write("bundle", tarOf(t, "a"))
	s.write("out/a/in the way", "")
	s.refuses("unarchive", `{src: bundle, dest: "{{ D }}/out"}`, "unpacking bundle into "+s.path("out")+": tar: ")
	s.hasOnly("out", "a")
}

func TestUnarchiveKeepsLinkedFolders(t *testing.T) {
	s := newSite(t)
	s.write("from/lib/new", "new")
	s.write("out/usr/lib/old", "old")
	must(t, os.Symlink("usr/lib", s.path("out/lib")))
	must(t, os.Chmod(s.path("from"), 0o700))
	must(t, exec.CommandContext(t.Context(), "tar", "cf", s.path("bundle"), "-C", s.path("from"), ".").Run())
	s.converges("unarchive", `{src: bundle, dest: "{{ D }}/out"}`)
	s.hasOnly("out/usr/lib", "new", "old")
	if mode := get(s.run("stat", `path: "{{ D }}/out"`), "stat", "mode"); mode != "0755" {
		t.Errorf("dest has the mode %v", mode)
	}
}

func TestUnsafeMembersAreRefused(t *testing.T) {
	s := newSite(t)
	s.write("in/out/mine", "")
	for bundle, reason := range map[string]string{
		tarOf(t, "ok", "../up"):             "leads out",
		tarOf(t, s.path("absolute")):        "leads out",
		tarOf(t, "hard => ../up"):           "leads out",
		zipOf(t, "a/../../up"):              "leads out",
		tarOf(t, "link -> ..", "link/up"):   "written through",
		tarOf(t, "link -> ../up", "./link"): "both as",
	} {
		s.write("bundle", bundle)
		s.host.Memo = moduletest.Host(t).Memo
		s.refuses("unarchive", `{src: bundle, dest: "{{ D }}/in/out"}`, reason)
	}
	s.refuses("unarchive", `{src: bundle, dest: "{{ D }}/in/out", extra_opts: [--transform, s/a/b/]}`, `does not support "--transform"`)
}

func TestNoArchiveStaysBehind(t *testing.T) {
	s := newSite(t)
	s.write("bundle", tarOf(t, "a"))
	s.write("out/mine", "")
	standIn := func(body string) {
		s.write("bin/tar", "#!/bin/sh\n"+body)
		must(t, os.Chmod(s.path("bin/tar"), 0o755))
	}
	s.host.Environment = []string{"PATH=" + s.path("bin") + ":" + os.Getenv("PATH")}
	standIn("echo disk full >&2; exit 2")
	s.refuses("unarchive", `{src: bundle, dest: "{{ D }}/out"}`, "disk full")
	standIn("exit 0")
	s.refuses("unarchive", `{src: bundle, dest: "{{ D }}/out"}`, "not as in the archive")

	standIn(": >" + s.path("begun") + "; sleep 600")
	call, err := unarchiveModule().Bind(s.host, value.NewDict("src", "bundle", "dest", s.path("out")))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for _, err := os.Stat(s.path("begun")); err != nil && ctx.Err() == nil; _, err = os.Stat(s.path("begun")) {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	if _, err := call.Run(ctx); err == nil {
		t.Error("a cancelled task succeeded")
	}
	s.hasOnly("out", "mine")
}

func TestMembersAreChosenAsTheToolsDo(t *testing.T) {
	needs(t, "unzip")
	members := []string{"top/a.c", "top/doc/b", "top/doc/c.c", "-d"}
	for _, c := range []struct{ bundle, args, want string }{
		{zipOf(t, members...), `include: ["*.c", "-d"], extra_opts: [-j]`, "-d a.c c.c"},
		{zipOf(t, members...), `exclude: ["top/*", absent]`, "-d"},
		{tarOf(t, members...), `include: [top/doc/], extra_opts: [--strip-components, 2]`, "b c.c"},
		{tarOf(t, members...), `include: ["*.c"], extra_opts: [--wildcards, --strip-components=2, --no-same-permissions]`, "c.c"},
		{tarOf(t, members...), `exclude: [doc, absent], extra_opts: ["--strip-components 1"]`, "a.c"},
	} {
		s := newSite(t)
		s.write("bundle", c.bundle)
		must(t, os.Mkdir(s.path("out"), 0o755))
		s.converges("unarchive", `{src: bundle, dest: "{{ D }}/out", `+c.args+"}")
		s.hasOnly("out", strings.Fields(c.want)...)
	}
}
