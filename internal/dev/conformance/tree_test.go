package conformance_test

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// tree holds a host's files by path.
type tree map[string]file

type file struct{ Mode, Owner, Link, Content string }

// archiveCommand writes the folders that follow it as readTree wants them.
const archiveCommand = "tar --create --file - --absolute-names --sort name "

func readTree(t *testing.T, archive string) tree {
	t.Helper()
	files, reader := tree{}, tar.NewReader(strings.NewReader(archive))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		content, err := io.ReadAll(reader)
		must(t, err)
		if !utf8.Valid(content) || slices.Contains(content, 0) {
			content = fmt.Appendf(nil, "sha256 %x", sha256.Sum256(content))
		}
		files[header.Name] = file{header.FileInfo().Mode().String(), header.Uname + ":" + header.Gname, header.Linkname, string(content)}
	}
}

// since describes the files that differ from before. Those of /etc that were
// there already come from the machine, so only their changed lines are told.
func (files tree) since(before tree) map[string]any {
	changes := map[string]any{}
	for path := range before {
		if _, kept := files[path]; !kept {
			changes[path] = "removed"
		}
	}
	for path, now := range files {
		old, existed := before[path]
		if old == now {
			continue
		}
		change := map[string]any{"mode": now.Mode, "owner": now.Owner}
		switch {
		case now.Link != "":
			change["link"] = now.Link
		case existed && strings.HasPrefix(path, "/etc/"):
			change["added"], change["removed"] = linesOnlyIn(now, old), linesOnlyIn(old, now)
		case now.Content != "":
			change["content"] = now.Content
		}
		changes[path] = change
	}
	return changes
}

func linesOnlyIn(one, other file) []string {
	lines := slices.Collect(strings.Lines(one.Content))
	for line := range strings.Lines(other.Content) {
		if i := slices.Index(lines, line); i >= 0 {
			lines = slices.Delete(lines, i, i+1)
		}
	}
	return append([]string{}, lines...)
}
