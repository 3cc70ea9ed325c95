package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/transport/shell"
	"rdmarun/transport/sshlink"
)

const (
	// leastBatch files are worth a flush of the file system, which waits for other programs' data too.
	leastBatch = 8
	// mostBatchNames bounds the bytes of a batch's paths, which are the arguments of one program.
	mostBatchNames = 96 << 10
	// These keep a batch from needing much more space than its files will.
	mostBatchedSize, mostBatchBytes = 4 << 20, 64 << 20
	// leastUploaded bytes are worth the round trips that starting SFTP takes.
	leastUploaded = 64 << 10
)

// PushAll pushes files as one user, whether or not the host has them. Many small ones are staged first,
// and then checked, flushed and renamed at once, so a Prepare must not count on the earlier files being in place.
func (c *Conn) PushAll(ctx context.Context, pushes []Push) error {
	for len(pushes) > 0 {
		var batch, alone []Push
		batch, alone, pushes = nextBatch(pushes)
		if len(batch) < leastBatch {
			alone, batch = append(batch, alone...), nil
		}
		if err := c.pushEach(ctx, alone); err != nil {
			return err
		}
		if len(batch) == 0 {
			continue
		}
		err := c.holding(ctx, batch[0].Become, func(holder *session) error {
			return explain(ctx, holder.link, c.newBatch(holder, batch).send(ctx))
		})
		if err != nil {
			return fmt.Errorf("sending %d files: %w", len(batch), err)
		}
	}
	return nil
}

func nextBatch(pushes []Push) (batch, alone, rest []Push) {
	names, size, paths := 0, int64(0), map[string]bool{}
	for i, push := range pushes {
		if paths[push.Path] || names > mostBatchNames || size > mostBatchBytes {
			return batch, alone, pushes[i:]
		}
		paths[push.Path], push.Differs = true, true
		if push.Source.size > mostBatchedSize || push.Shortcut != nil {
			alone = append(alone, push)
			continue
		}
		batch, names, size = append(batch, push), names+len(push.Path)+stagedNameBytes, size+push.Source.size
	}
	return batch, alone, nil
}

func (c *Conn) pushEach(ctx context.Context, pushes []Push) error {
	if len(pushes) == 0 {
		return nil
	}
	outcomes, err := c.RunAll(ctx, pushes[0].Become, lists.Map(pushes, func(push Push) Step { return Step{Push: &push} }))
	if err != nil {
		return fmt.Errorf("sending %s: %w", pushes[min(len(outcomes), len(pushes)-1)].Path, err)
	}
	return outcomes[len(outcomes)-1].Err
}

// batch stages files under their own names, in a hidden folder within each of their
// folders. One program then checks them all, and one renames those of a folder.
type batch struct {
	*session
	conn *Conn
	// name starts those of the hidden folders.
	name  string
	files []*staging
}

func (c *Conn) newBatch(holder *session, pushes []Push) *batch {
	b := &batch{session: holder, conn: c, name: c.stagedName(holder)}
	hidden := map[string]string{}
	for _, push := range pushes {
		folder, name := splitPath(push.Path)
		if hidden[folder] == "" {
			// Links can make two folders one, as /bin and /usr/bin.
			hidden[folder] = fmt.Sprintf("%s/%s.%d/", folder, b.name, len(hidden))
		}
		b.files = append(b.files, &staging{Push: push, session: holder, path: folder + "/" + name, staged: hidden[folder] + name})
	}
	return b
}

func stagedPaths(files []*staging) []string {
	return lists.Map(files, func(s *staging) string { return s.staged })
}

func folderOf(path string) string {
	folder, _ := splitPath(path)
	return folder
}

func (b *batch) run(ctx context.Context, script string, brief bool) (string, error) {
	result, err := Command{Script: script, Brief: brief}.runOn(ctx, b.Shell)
	return string(result.Stdout), cmp.Or(err, withoutRandomName(result, b.name).failure())
}

func (b *batch) send(ctx context.Context) error {
	staged := stagedPaths(b.files)
	hidden := lists.Distinct(lists.Map(staged, folderOf))
	b.RemoveOnExit(hidden...)
	var start strings.Builder
	for _, folder := range hidden {
		start.WriteString(b.conn.sweep(folderOf(folder)))
	}
	// The login user may have to reach the files.
	start.WriteString("umask 066; mkdir " + Quote(hidden...) + " || exit; umask 077; set -C\n")
	start.WriteString("for staged in " + Quote(staged...) + `; do true >"$staged" || exit; done; set +C` + "\n")
	for _, file := range lists.Filter(b.files, isOnHost) {
		start.WriteString(file.copyCommand() + " || exit\n")
	}
	sent := slices.DeleteFunc(slices.Clone(b.files), isOnHost)
	rest, err := b.fill(ctx, start.String(), sent)
	if err == nil {
		err = b.verify(ctx, rest, sent)
	}
	if err != nil {
		return err
	}
	_, err = b.run(ctx, b.commitScript(hidden), !slices.ContainsFunc(b.files, func(s *staging) bool { return !s.isBrief() }))
	return err
}

func isOnHost(s *staging) bool { return s.Source.onHost != "" }

// verify runs script and then checks the files.
func (b *batch) verify(ctx context.Context, script string, files []*staging) error {
	sums, err := b.run(ctx, script+"set -- "+Quote(stagedPaths(files)...)+`
if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi`, true)
	if err != nil {
		return err
	}
	for _, file := range files {
		var found bool
		if _, sums, found = strings.Cut(sums, file.Source.sum+"  "); !found {
			return fmt.Errorf("%s: %w", file.Path, file.Source.explainMismatch())
		}
	}
	return nil
}

// fill runs script and then writes the files. It returns the sh text that is left to run.
func (b *batch) fill(ctx context.Context, script string, files []*staging) (rest string, err error) {
	var size int64
	for _, file := range files {
		size += file.Source.size
	}
	if size >= leastUploaded {
		if _, err := b.run(ctx, script, true); err != nil {
			return "", err
		}
		if script, err = "", b.upload(ctx, files); !errors.Is(err, sshlink.ErrNoSFTP) {
			return "", err
		}
	}
	var text strings.Builder
	text.WriteString(script)
	for _, file := range files {
		if file.Source.size <= leastUploaded {
			data, err := file.Source.read()
			if err != nil {
				return "", err
			}
			text.WriteString("staged=" + Quote(file.staged) + "; put() { printf %b " + shell.QuoteBytes(data) + "; }\n" + writePrinted + "\n")
		} else if err := b.conn.receive(ctx, file); err != nil {
			return "", err
		}
		if text.Len() > longestJoined {
			if _, err := b.run(ctx, text.String(), true); err != nil {
				return "", err
			}
			text.Reset()
		}
	}
	return text.String(), nil
}

func (b *batch) upload(ctx context.Context, staged []*staging) error {
	if err := b.conn.dialer.uploads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.conn.dialer.uploads.Release(1)
	files := lists.Map(staged, func(s *staging) sshlink.File {
		return sshlink.File{Path: s.staged, Size: s.Source.size, Open: func() (io.ReadCloser, error) { return s.Source.Open() }}
	})
	return b.lend(ctx, stagedPaths(staged), func() error { return b.link.UploadAll(ctx, files) })
}

func (b *batch) commitScript(hidden []string) string {
	var script strings.Builder
	script.WriteString(PrepareFunctions)
	for _, file := range b.files {
		if file.Prepare != "" {
			script.WriteString("path=" + Quote(file.path) + " staged=" + Quote(file.staged) + "\n" + file.prepareScript())
		}
	}
	for files, turn := b.files, 0; len(files) > 0; turn++ {
		files = lists.Filter(files, func(s *staging) bool { return turn < len(s.Finish) })
		for _, alike := range lists.GroupBy(files, func(s *staging) string { return s.Finish[turn] }) {
			script.WriteString(alike[0].Finish[turn] + " " + Quote(stagedPaths(alike)...) + " || exit\n")
		}
	}
	// Any folder may be a mount point.
	script.WriteString(FlushFileSystems(hidden...) + " || exit\n")
	for _, files := range lists.GroupBy(stagedPaths(b.files), folderOf) {
		script.WriteString("mv -f " + Quote(append(files, folderOf(folderOf(files[0]))+"/")...) + " || exit\n")
	}
	return script.String() + "rmdir " + Quote(hidden...)
}
