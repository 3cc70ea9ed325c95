package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"rdmarun/internal/lists"
	"rdmarun/transport/shell"
	"rdmarun/transport/sshlink"
)

// Push is a file to put on a host. It is staged beside Path, checked, flushed and
// then renamed, so Path never holds part of it, even after a power cut.
type Push struct {
	Source *Source
	// Path is the file on the host. Its folder must exist.
	Path   string
	Become Become
	// Differs says that Path is known to be absent or different, which saves hashing it.
	Differs bool
	// Scratch marks a file that is of no use after a power cut, and so is not flushed.
	Scratch bool
	// Prepare is sh text that is run just before the rename, with $staged naming
	// the checked file, whose mode is 0600. It may call the PrepareFunctions. If it fails, so does the push.
	Prepare string
	// BriefPrepare says that Prepare keeps the rules of Command.Brief, and needs no shell of its own:
	// it exits only to fail, leaves $staged and $path alone, and may find the umask at 077.
	BriefPrepare bool
	// Finish are commands, such as "chmod 644", that follow Prepare and take the staged
	// file as their last operand. The files of a batch share them.
	Finish []string
	// Progress, if set, is told how much of a large file has gone.
	Progress func(sent, total int64)
	// Shortcut, if set, may fill the staged copy of a large file by other means.
	// Where it cannot, it leaves that empty and returns false.
	Shortcut func(ctx context.Context, staged string) bool
}

const (
	// inlineLimit is the size up to which a file rides along with its command.
	inlineLimit = 32 << 10
	// printedLimit is the size up to which sh writes it, without starting a program.
	printedLimit = 16 << 10
	// rereadLimit is the size up to which sh, a byte at a time, reads it back sooner than sha256sum starts.
	rereadLimit = 1 << 10
	// writePrinted has cat repeat a write that failed, since only cat says why.
	writePrinted  = `{ put 2>/dev/null || { put 2>/dev/null | cat; false; }; } >"$staged" || exit 1`
	createPrinted = "umask 077; set -C; " + writePrinted + "; set +C\n"
	// checkSum succeeds if the staged file is as it should be.
	checkSum = `checksum "$staged" $size >/dev/null || exit 1` + "\n" + `[ "${checksum_line%% *}" = $sum ]`
	// stagedPrefix starts the name of a file that is on its way.
	stagedPrefix = ".rdmarun-"
	// The scripts below tell their outcome by these statuses.
	statusPresent, statusDamaged = 97, 98
)

// PrepareFunctions is sh text that defines flush, and `holds FILE TEXT`, which compares a file with a text that IsShortText.
const PrepareFunctions = FlushFunction + "holds() { reread=; while IFS= read -r line; do reread=\"$reread$line\n\"; done <\"$1\" || exit 1; [ \"$reread$line\" = \"$2\" ]; }\n"

var pushFunctions = ChecksumFunction + PrepareFunctions

// StatusConflict is how a Prepare says that another writer has changed Path.
// The push then fails with ErrConflict.
const StatusConflict = 96

// ErrConflict marks a push that lost a race with another writer.
var ErrConflict = errors.New("the file changed while it was being edited")

// Push sends a file unless the host has it already.
func (c *Conn) Push(ctx context.Context, push Push) (sent bool, err error) {
	err = c.holding(ctx, push.Become, func(holder *session) error {
		sent, err = c.send(ctx, c.newStaging(holder, push))
		return err
	})
	return sent, err
}

func (c *Conn) send(ctx context.Context, s *staging) (sent bool, err error) {
	s.RemoveOnExit(s.staged)
	if s.Source.size > inlineLimit && s.Source.onHost == "" {
		sent, err = c.sendLarge(ctx, s)
	} else {
		sent, err = s.sendInline(ctx)
	}
	if err != nil {
		s.Stop()
		return false, fmt.Errorf("sending %s: %w", s.Path, explain(ctx, s.link, err))
	}
	return sent, nil
}

func (s *staging) sendInline(ctx context.Context) (bool, error) {
	if !s.Differs {
		if present, _, err := s.probe(ctx, ""); present || err != nil {
			return false, err
		}
	}
	commit, err := s.inlineCommit()
	if err != nil {
		return false, err
	}
	return true, s.commit(ctx, commit)
}

func (p Push) isBrief() bool { return p.Prepare == "" || p.BriefPrepare }

// isPrinted reports whether one brief script does the whole push.
func (p Push) isPrinted() bool {
	return (p.Source.size <= printedLimit || p.Source.onHost != "") && p.isBrief()
}

// inlineCommit returns the command that carries the file and puts it in place.
func (s *staging) inlineCommit() (commit Command, err error) {
	if s.Source.onHost != "" {
		return s.commitCommand(`(umask 077; set -C; exec ` + s.copyCommand() + ") || exit 1\ntrue"), nil
	}
	switch data, err := s.Source.read(); {
	case err != nil:
		return commit, err
	case !s.isPrinted():
		commit = s.commitCommand(`(umask 077; set -C; exec cat >"$staged") || exit 1` + "\n" + checkSum)
		commit.Stdin = data
		return commit, nil
	case !IsShortText(data) || BytesSource(data).sum != s.Source.sum:
		return s.commitCommand("put() { printf %b " + shell.QuoteBytes(data) + "; }\n" + createPrinted + checkSum), nil
	default:
		return s.commitCommand("text=" + Quote(string(data)) + `; put() { printf %s "$text"; }` + "\n" + createPrinted + `holds "$staged" "$text"`), nil
	}
}

func (s *staging) copyCommand() string {
	return Quote("cat", "--", s.Source.onHost) + " >" + Quote(s.staged)
}

// IsShortText reports whether every shell, in any locale, reads data quickly and keeps it whole in a variable.
func IsShortText(data []byte) bool {
	return len(data) <= rereadLimit && !bytes.ContainsFunc(data, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' })
}

func (c *Conn) sendLarge(ctx context.Context, s *staging) (bool, error) {
	present, space, err := s.probe(ctx, `df -Pk -- "${staged%/*}/" 2>/dev/null; (umask 077; set -C; : >"$staged")`)
	if present || err != nil {
		return false, err
	}
	if free, known := freeBytes(space); known && free < s.Source.size {
		return false, fmt.Errorf("not enough space: the file needs %d MiB and %d MiB are free", s.Source.size>>20+1, free>>20)
	}
	if s.Shortcut != nil && s.Shortcut(ctx, s.staged) {
		return true, s.commit(ctx, s.commitCommand(checkSum))
	}
	if err := c.dialer.uploads.Acquire(ctx, 1); err != nil {
		return false, err
	}
	err = c.upload(ctx, s)
	c.dialer.uploads.Release(1)
	if err != nil {
		return false, err
	}
	return true, s.commit(ctx, s.commitCommand(checkSum))
}

// staging is a push under way. Its shell removes the staged file if the push
// fails or the control machine dies.
type staging struct {
	Push
	*session
	path, staged string
	// sweep goes ahead of the first script.
	sweep string
}

// holding gives do a shell that removes what do names with RemoveOnExit, unless that succeeds.
func (c *Conn) holding(ctx context.Context, become Become, do func(holder *session) error) error {
	holder, err := c.acquire(ctx, become)
	if err != nil {
		return err
	}
	defer c.release(holder)
	if err := do(holder); err != nil {
		holder.Stop()
		return err
	}
	holder.RemoveOnExit()
	return nil
}

func (c *Conn) newStaging(holder *session, push Push) *staging {
	folder, name := splitPath(push.Path)
	return &staging{Push: push, session: holder, path: folder + "/" + name, staged: folder + "/" + c.stagedName(holder), sweep: c.sweep(folder)}
}

func (s *staging) command(script string) Command {
	const checks = `[ ! -d "$path" ] || { echo "it is a directory" >&2; exit 1; }
[ -d "${staged%/*}/" ] || { echo "its directory does not exist" >&2; exit 1; }
`
	names := fmt.Sprintf("path=%s staged=%s sum=%s size=%d\n", Quote(s.path), Quote(s.staged), s.Source.sum, s.Source.size)
	script, s.sweep = names+checks+s.sweep+script, ""
	return Command{Functions: pushFunctions, Script: script, Brief: true}
}

// probe finds out whether the host has the file, and if not runs a script.
func (s *staging) probe(ctx context.Context, otherwise string) (present bool, output string, err error) {
	script := otherwise
	if !s.Differs {
		const compare = `if [ -f "$path" ] && [ $(($(wc -c <"$path"))) = $size ] && [ "$(checksum "$path" $size)" = $sum ]; then exit %d; fi` + "\n"
		script = fmt.Sprintf(compare, statusPresent) + otherwise
	}
	result, err := s.command(script).runOn(ctx, s.Shell)
	if err != nil || result.Status == statusPresent {
		return err == nil, "", err
	}
	return false, string(result.Stdout), s.outcome(result)
}

// commitCommand runs check, which may first write the staged file, then prepares and renames that.
func (s *staging) commitCommand(check string) Command {
	script := fmt.Sprintf("%s || exit %d\n", check, statusDamaged)
	if !s.Scratch {
		script += `flush "$staged" || exit 1` + "\n"
	}
	finish := lists.Map(s.Finish, func(command string) string { return command + ` "$staged" || exit 1` + "\n" })
	script += s.prepareScript() + strings.Join(finish, "")
	command := s.command(script + `mv -f "$staged" "$path"`)
	command.Brief = s.isBrief()
	return command
}

func (p Push) prepareScript() string {
	switch {
	case p.Prepare == "":
		return ""
	case p.BriefPrepare:
		return "{\n" + p.Prepare + "\n} || exit 1\n"
	}
	return "(\n" + p.Prepare + fmt.Sprintf("\n) || exit $(($? == %d ? %[1]d : 1))\n", StatusConflict)
}

func (s *staging) commit(ctx context.Context, command Command) error {
	result, err := command.runOn(ctx, s.Shell)
	if err != nil {
		return err
	}
	return s.outcome(result)
}

func (s *staging) outcome(result Result) error {
	switch result.Status {
	case statusDamaged:
		return s.Source.explainMismatch()
	case StatusConflict:
		return ErrConflict
	}
	_, name := splitPath(s.staged)
	return withoutRandomName(result, name).failure()
}

// dfRow finds the total and free kibibytes, whatever spaces the names hold.
var dfRow = regexp.MustCompile(`\s(\d+)\s+\d+\s+(\d+)\s+\d+%\s`)

func freeBytes(dfOutput string) (free int64, known bool) {
	row := dfRow.FindStringSubmatch(dfOutput)
	if row == nil || row[1] == "0" {
		return 0, false
	}
	kibibytes, err := strconv.ParseInt(row[2], 10, 54)
	return kibibytes << 10, err == nil
}

// upload fills the staged file: by SFTP, or through a second shell where the
// host has no SFTP or the login user cannot reach the file.
func (c *Conn) upload(ctx context.Context, s *staging) error {
	err := s.lend(ctx, []string{s.staged}, func() error {
		return s.reading(func(data *io.SectionReader) error { return s.link.Upload(ctx, s.staged, data) })
	})
	if errors.Is(err, sshlink.ErrNoSFTP) {
		return c.receive(ctx, s)
	}
	return err
}

func (c *Conn) receive(ctx context.Context, s *staging) error {
	return s.reading(func(data *io.SectionReader) error {
		receiver, err := c.acquire(ctx, s.as)
		if err != nil {
			return err
		}
		return receiver.Receive(ctx, s.staged, data)
	})
}

func (p Push) reading(send func(data *io.SectionReader) error) error {
	content, err := p.Source.open()
	if err != nil {
		return err
	}
	defer content.Close()
	return send(io.NewSectionReader(&progressReader{from: content, total: p.Source.size, report: p.Progress}, 0, p.Source.size))
}

// lend gives staged files to the login user, whom SFTP runs as, for the time of upload.
func (s *session) lend(ctx context.Context, staged []string, upload func() error) error {
	if s.as.User == "" {
		return upload()
	}
	files := "set -- " + Quote(staged...) + "\n"
	lent, err := Command{Script: files + "chown -h -- " + Quote(s.link.User()) + ` "$@"`, Brief: true}.runOn(ctx, s.Shell)
	if err != nil {
		return err
	}
	uploaded := sshlink.ErrNoSFTP
	if lent.Status == 0 {
		uploaded = upload()
	}
	if uploaded != nil && !errors.Is(uploaded, sshlink.ErrNoSFTP) {
		return uploaded
	}
	// Of files that could not all be lent, some may have been.
	const takeBack = `for file; do [ -O "$file" ] || { chown -h "$(id -u)" "$@" && chmod 600 "$@"; exit; }; done`
	returned, err := Command{Script: files + takeBack, Brief: true}.runOn(ctx, s.Shell)
	return cmp.Or(err, returned.failure(), uploaded)
}

type progressReader struct {
	from   io.ReaderAt
	total  int64
	report func(sent, total int64)

	mu   sync.Mutex
	done int64
}

func (r *progressReader) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := r.from.ReadAt(buffer, offset)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done += int64(n)
	if n > 0 && r.report != nil {
		r.report(r.done, r.total)
	}
	return n, err
}
