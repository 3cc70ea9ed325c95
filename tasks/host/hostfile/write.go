package hostfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// Safeguards are the arguments that guard the replacing of a file.
type Safeguards struct {
	Backup  bool   `arg:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
	Checker string `arg:"validate" doc:"A command that must accept the new file before it takes the old one's place. %s stands for its path. It is run without a shell."`
}

// Check finds the mistakes in the arguments.
func (s Safeguards) Check() error {
	_, err := s.checkerCommand()
	return err
}

func (s Safeguards) checkerCommand() (string, error) {
	if s.Checker == "" {
		return "", nil
	}
	words, err := script.Split(s.Checker)
	if err != nil {
		return "", fmt.Errorf("validate: %w", err)
	}
	if !strings.Contains(s.Checker, "%s") {
		return "", errors.New("validate must contain %s, for the file to check")
	}
	for i, word := range words {
		parts := strings.Split(strings.NewReplacer("%%", "%", "%s", "\x00").Replace(word), "\x00")
		words[i] = strings.Join(lists.Map(parts, func(part string) string { return transport.Quote(part) }), `"$staged"`)
	}
	return strings.Join(words, " "), nil
}

// Content is what a file should hold: a source on the control machine, or else
// another file of the host, which has been hashed.
type Content struct {
	Source *transport.Source
	Remote Entry
}

// SHA256 returns the content's digest.
func (c Content) SHA256() string {
	if c.Source == nil {
		return c.Remote.SHA256
	}
	return c.Source.SHA256()
}

// Size returns the content's length.
func (c Content) Size() int64 {
	if c.Source == nil {
		return c.Remote.Size
	}
	return c.Source.Size()
}

// Write is the wish that one file have some content and attributes.
type Write struct {
	// Old is the file as the view found it, hashed.
	Old     Entry
	Content Content
	Wanted  Wanted
	Safeguards
	// Edit marks content that was made from the old file's, and so must not
	// replace a file that has changed since.
	Edit bool
	// before is the old file's content, where the view has it.
	before *string
	// AsTarget gives a file that replaces a link the mode and owner of the file that it led to.
	AsTarget bool
}

// Change is a planned Write.
type Change struct {
	After Entry
	// Replaces is set if the content changes, and BackupPath if it is also kept.
	Replaces   bool
	BackupPath string
	// Diffs show the content only in diff mode, since that is read from the host.
	Diffs []module.Diff
	// Apply is nil if there is nothing to do.
	Apply func(ctx context.Context) error
	// These let ApplyAll do for many files what Apply does for one.
	push       func() transport.Push
	attributes Changes
}

// ApplyAll applies the changes of a folder's files, with few commands and one flush for many.
func ApplyAll(ctx context.Context, host *module.Host, changes []Change) error {
	var pushes []transport.Push
	var attributes Changes
	for _, change := range changes {
		switch {
		case change.push != nil:
			pushes = append(pushes, change.push())
		case !change.Replaces:
			attributes.owners, attributes.modes = append(attributes.owners, change.attributes.owners...), append(attributes.modes, change.attributes.modes...)
		default:
			if err := change.Apply(ctx); err != nil {
				return err
			}
		}
	}
	if err := script.Do(ctx, host, "setting attributes", attributes.Commands()...); err != nil {
		return err
	}
	return host.PushAll(ctx, pushes)
}

// Retry takes the error of an edit, and calls again for as long as another writer
// wins the race for the file, as when hosts that share it edit it at once.
func Retry(err error, again func() error) error {
	const mostAttempts = 20
	for attempt := 1; errors.Is(err, transport.ErrConflict) && attempt < mostAttempts; attempt++ {
		err = again()
	}
	return err
}

// Plan compares the wish with the view, which holds the file's folder.
func (w Write) Plan(ctx context.Context, host *module.Host, view *View) (Change, error) {
	old := w.Old
	if w.Edit && view.read != "" {
		w.before = &view.Content
	}
	switch {
	case old.Path == "":
		return Change{}, errors.New("the path is a link that leads nowhere")
	case old.Exists() && old.Kind != Regular && old.Kind != Link:
		return Change{}, fmt.Errorf("%s is %v, and will not be replaced by a file", old.Path, old.Kind)
	case old.Kind == Regular && old.SHA256 == w.Content.SHA256():
		return w.PlanAttributes(host), nil
	}
	base := old
	if old.Kind != Regular {
		base = view.Fresh(old.Path, Regular, view.At(Parent(old.Path)).Followed())
		if target := old.Followed(); w.AsTarget && target.Kind == Regular {
			base.Mode, base.UID, base.GID, base.Owner, base.Group = target.Mode&0o777, target.UID, target.GID, target.Owner, target.Group
		}
	}
	change := Change{After: w.Wanted.Of(base), Replaces: true}
	change.After.Size, change.After.Links = w.Content.Size(), 1
	if w.Backup && old.Followed().Kind == Regular {
		change.BackupPath = fmt.Sprintf("%s.%d.%s~", old.Path, rand.IntN(1e6), time.Now().Format("2006-01-02@15:04:05"))
	}
	if host.DiffMode {
		diff, err := w.contentDiff(ctx, host)
		if err != nil {
			return Change{}, err
		}
		change.Diffs = append([]module.Diff{diff}, attributeDiff(base, change.After)...)
	}
	change.Apply = func(ctx context.Context) error { return w.land(ctx, host, view, change) }
	// A validation may need the files before it.
	if w.Checker == "" {
		change.push = func() transport.Push { return w.push(host, change, view.Self, true) }
	}
	return change, w.Check()
}

// PlanAttributes is Plan for a file whose content is right.
func (w Write) PlanAttributes(host *module.Host) Change {
	var change Change
	change.After = change.attributes.Add(w.Old, w.Wanted)
	change.Diffs = change.attributes.Diffs
	if commands := change.attributes.Commands(); len(commands) > 0 {
		change.Apply = func(ctx context.Context) error {
			command := transport.Command{Script: script.Steps(commands...), Environment: []string{"LC_ALL=C"}, Brief: true, Tidy: true}
			result, err := host.Change(ctx, transport.Step{Command: &command})
			_, err = module.OutputOf("setting the attributes of "+w.Old.Path, result, err)
			return err
		}
	}
	return change
}

// A file system without labels of its own, such as NFS, refuses chcon.
const (
	keepLabel = `[ ! -e /sys/fs/selinux/enforce ] || chcon --reference="$old" "$staged" 2>/dev/null ||
	[ "$(stat -c %C "$old" 2>/dev/null)" = "$(stat -c %C "$staged" 2>/dev/null)" ] ||
	{ echo "cannot keep the SELinux label" >&2; false; }`
	defaultLabel = `[ ! -e /sys/fs/selinux/enforce ] || chcon "$(PATH=$PATH:/usr/sbin matchpathcon -n "$old" 2>/dev/null)" "$staged" 2>/dev/null || :`
)

// keepAccessList also keeps extended attributes. Without its list, a file's group
// would get the rights of the list's mask. Only GNU's cp can do it.
const keepAccessList = `cp --attributes-only --preserve=mode,xattr "$old" "$staged" 2>/dev/null && mode_kept=yes || :`

// unlessOwned spares a chown where sh itself can see that the staged file has the wanted owner and group.
func unlessOwned(wanted, self Entry, chown string) string {
	if !self.Exists() || wanted.UID != self.UID || wanted.GID != self.GID {
		return chown
	}
	return `[ -O "$staged" ] 2>/dev/null && [ -G "$staged" ] || ` + chown
}

// prepareScript leaves to finish, for a file of a batch, the commands that it can share with the others.
func (w Write) prepareScript(host *module.Host, change Change, self Entry, batched bool) (prepare string, finish []string) {
	steps := []string{"mode_kept= old=" + script.Path(w.Old.Path)}
	if w.Old.Kind == Regular {
		// Only root can give a file away; others keep what they can, as in Ansible.
		keepOwner := fmt.Sprintf(`chown %d:%[2]d "$staged" 2>/dev/null || chgrp %[2]d "$staged" 2>/dev/null || :`, w.Old.UID, w.Old.GID)
		steps = append(steps, unlessOwned(w.Old, self, keepOwner), keepLabel, keepAccessList)
		if w.Content.Size() > 0 {
			steps = append(steps, `[ -s "$staged" ] || { echo "this host's cp empties a file to copy attributes" >&2; false; }`)
		}
	} else {
		steps = append(steps, defaultLabel)
	}
	setMode := chmod(change.After.Mode)
	switch ownership := w.Wanted.ownership(); {
	case ownership == "" && !w.Wanted.Mode.IsSet() && w.Old.Kind == Regular:
		steps = append(steps, `[ -n "$mode_kept" ] || `+setMode+` "$staged"`)
	case ownership == "" && batched:
		finish = []string{setMode}
	case batched:
		finish = []string{"chown " + ownership, setMode}
	case ownership == "":
		steps = append(steps, setMode+` "$staged"`)
	default:
		steps = append(steps, unlessOwned(change.After, self, "chown "+ownership+` "$staged"`), setMode+` "$staged"`)
	}
	// Plan has refused what is malformed.
	if checker, _ := w.checkerCommand(); checker != "" {
		steps = append(steps, "("+script.Exports(host)+"exec "+checker+`) </dev/null >&2 || { echo "failed to validate: exit status $?" >&2; false; }`)
	}
	if w.Edit {
		steps = append(steps, w.unlessChanged())
	}
	if change.BackupPath != "" {
		steps = append(steps, `cp -p "$old" `+script.Path(change.BackupPath), "flush "+script.Path(change.BackupPath))
	}
	return script.Steps(steps...), finish
}

// unlessChanged returns sh that gives up an edit, if another writer has made something else of the file.
func (w Write) unlessChanged() string {
	untouched := `[ ! -e "$old" ]`
	if w.before != nil && transport.IsShortText([]byte(*w.before)) {
		untouched += ` || holds "$old" ` + transport.Quote(*w.before)
	}
	return fmt.Sprintf(`%s || case $(sha256sum <"$old") in %s|%s) ;; *) exit %d ;; esac`,
		untouched, transport.Quote(w.Old.SHA256+"  -"), transport.Quote(w.Content.SHA256()+"  -"), transport.StatusConflict)
}

func (w Write) land(ctx context.Context, host *module.Host, view *View, change Change) error {
	step := transport.Step{Push: new(w.push(host, change, view.Self, false))}
	if w.Edit && host.Turn.Shares() {
		return w.landEdit(ctx, host, view, change.After, step)
	}
	_, err := host.Change(ctx, step)
	return err
}

func (w Write) push(host *module.Host, change Change, self Entry, batched bool) transport.Push {
	prepare, finish := w.prepareScript(host, change, self, batched)
	source := w.Content.Source
	if source == nil {
		source = transport.HostSource(script.Operand(w.Content.Remote.Path), w.Content.Remote.Size)
	}
	return transport.Push{Source: source, Path: script.Operand(w.Old.Path), Differs: true, Prepare: prepare, BriefPrepare: w.Checker == "", Finish: finish}
}

// mostDiffBytes is Ansible's max_diff_size.
const mostDiffBytes = 104448

func (w Write) contentDiff(ctx context.Context, host *module.Host) (module.Diff, error) {
	diff := module.Diff{Name: w.Old.Path}
	old := Content{Remote: w.Old.Followed()}
	if old.Remote.Kind != Regular {
		old = Content{Source: transport.BytesSource(nil)}
	} else if w.before != nil {
		old = Content{Source: transport.BytesSource([]byte(*w.before))}
	}
	if max(old.Size(), w.Content.Size()) <= mostDiffBytes {
		var err error
		if diff.Before, err = old.text(ctx, host); err != nil {
			return diff, err
		}
		if diff.After, err = w.Content.text(ctx, host); err != nil {
			return diff, err
		}
		isBinary := func(text string) bool { return strings.Contains(text, "\x00") || !utf8.ValidString(text) }
		if !slices.ContainsFunc([]string{diff.Before, diff.After}, isBinary) {
			return diff, nil
		}
	}
	summary := func(c Content) string {
		return fmt.Sprintf("(binary or large: %d bytes, SHA-256 %.16s)\n", c.Size(), c.SHA256())
	}
	diff.Before, diff.After = "", summary(w.Content)
	if w.Old.Exists() {
		diff.Before = summary(old)
	}
	return diff, nil
}

func (c Content) text(ctx context.Context, host *module.Host) (string, error) {
	if c.Source == nil {
		return host.Output(ctx, "reading "+c.Remote.Path, "cat "+script.Path(c.Remote.Path))
	}
	reader, err := c.Source.Open()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	text, err := io.ReadAll(reader)
	return string(text), err
}
