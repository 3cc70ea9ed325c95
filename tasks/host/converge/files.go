package converge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysroot"
	"rdmarun/transport"
)

// Seen is what Read found.
type Seen struct {
	answer.Answer
	// Files has the text of each file that exists.
	Files map[string]string
}

// Read runs text, which writes an answer and has $root set to the sysroot, and
// then reads the small text files that some words of sh name.
func Read(ctx context.Context, host *module.Host, text string, files ...string) (Seen, error) {
	said, err := sysroot.Ask(ctx, host, "reading the host's settings", text+`
for file in `+strings.Join(files, " ")+`; do [ ! -f "$file" ] || { section "file $file" && cat "$file"; } || exit; done`)
	return Seen{said, said.Under("file ").Texts()}, err
}

// Paths lists the files that start with prefix, in order.
func (s Seen) Paths(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Files)), func(path string) bool { return !strings.HasPrefix(path, prefix) })
}

// If returns sh that writes the key if condition holds.
func If(condition, key string) string {
	return "if { " + condition + "; } >/dev/null 2>&1; then " + transport.Quote("say", key) + "; fi\n"
}

// File is what a file should be.
type File struct {
	Path, Text string
	// Attributes are set even if the text is right. A new file is otherwise 0644.
	Attributes *hostfile.Attributes
	// Backup keeps the old file, and names it in backup_file.
	Backup bool
}

// Write adds the step that replaces a file, unless it was seen to be right.
func (w *Work) Write(ctx context.Context, seen Seen, file File) error {
	before, existed := seen.Files[file.Path]
	if existed && before == file.Text && file.Attributes == nil {
		return nil
	}
	survey := hostfile.Survey{Paths: hostfile.Lineage(file.Path)}
	if file.Attributes != nil {
		survey.Attributes = *file.Attributes
	}
	view, err := survey.Run(ctx, w.Host)
	if err != nil {
		return err
	}
	view.Umask = 0o022
	makeFolder, err := view.MakeFolder(hostfile.Parent(file.Path), hostfile.Wanted{})
	if err != nil {
		return err
	}
	old := view.At(file.Path).Followed()
	old.SHA256 = transport.BytesSource([]byte(before)).SHA256()
	change, err := hostfile.Write{
		Old: old, Content: hostfile.Content{Source: transport.BytesSource([]byte(file.Text))},
		Wanted: view.Wanted, Safeguards: hostfile.Safeguards{Backup: file.Backup}, Edit: true,
	}.Plan(ctx, w.Host, view)
	if err != nil || change.Apply == nil {
		return err
	}
	w.Result.Diffs = append(w.Result.Diffs, change.Diffs...)
	w.Result.Warnings = append(w.Result.Warnings, view.Wanted.Warnings...)
	if change.BackupPath != "" && !w.Host.CheckMode {
		w.Result.Set("backup_file", change.BackupPath)
	}
	lack := file.Path + " is not as wanted"
	if len(makeFolder) > 0 {
		w.Command(lack, "creating the folder of "+file.Path, append([]string{"umask 022"}, makeFolder...)...)
	}
	w.Step(lack, func(ctx context.Context) error {
		if err := change.Apply(ctx); err != nil {
			return fmt.Errorf("writing %s: %w", file.Path, err)
		}
		return nil
	})
	return nil
}

// Remove adds the step that removes a file, if it was seen.
func (w *Work) Remove(seen Seen, path string) {
	before, existed := seen.Files[path]
	if !existed {
		return
	}
	w.Result.Diffs = append(w.Result.Diffs, module.Diff{Name: path, Before: before})
	w.Command(path+" is still there", "removing "+path, "rm -f "+script.Path(path))
}

// Append returns text with one more line.
func Append(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}

// Rewrite returns text with each line replaced by what edit makes of it. The
// lines have their ends.
func Rewrite(text string, edit func(line string) string) string {
	return strings.Join(lists.Map(slices.Collect(strings.Lines(text)), edit), "")
}

// Without returns text less the lines that match.
func Without(text string, matches func(line string) bool) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), matches), "")
}

// SetLine returns text with one line that matches, where the first was or else
// at the end. That line is wanted, unless it was right already.
func SetLine(text, wanted string, matches, isRight func(line string) bool) string {
	lines := slices.Collect(strings.Lines(text))
	first := slices.IndexFunc(lines, matches)
	if first < 0 {
		return Append(text, wanted)
	}
	if !isRight(lines[first]) {
		lines[first] = wanted + "\n"
	}
	return strings.Join(lines[:first+1], "") + Without(strings.Join(lines[first+1:], ""), matches)
}

// Words returns the words of a line, up to a comment.
func Words(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	return strings.Fields(line)
}

// Banner heads a file that a module owns.
const Banner = "# Written by rdmarun, which replaces any edits.\n"
