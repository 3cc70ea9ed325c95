// Package program runs the user's own programs on the control machine:
// inventory scripts and password scripts.
package program

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"rdmarun/internal/text/source"
)

const (
	mostOutput = 256 << 20
	// stderrLimit is how much of the end of standard error a message quotes.
	stderrLimit = 2000
)

// Is reports whether path is an executable script or binary. A text file that
// merely has the permission, as all have on some file systems, is none.
func Is(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 4)
	n, _ := file.Read(start)
	const elf, machO, universal = "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"
	magic := string(start[:n])
	return strings.HasPrefix(magic, "#!") || magic == elf || magic == machO || magic == universal
}

// Run returns a program's standard output and the end of its standard error.
// The program keeps the terminal, so that it can ask for a passphrase.
func Run(path string, limit time.Duration, args ...string) (output []byte, message string, err error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("did not end within %v", limit))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stdout, stderr := &capture{abort: abort}, &capture{abort: abort}
	command := exec.CommandContext(ctx, absolute, args...)
	command.Stdout, command.Stderr = stdout, stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 2 * time.Second // an agent that it started may keep the pipes open
	err = command.Run()
	message = strings.TrimSpace(stderr.data.String())
	message = strings.ToValidUTF8(message[max(0, len(message)-stderrLimit):], "")
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.data.Bytes(), message, nil
	case errors.Is(err, fs.ErrNotExist):
		err = missingInterpreter(path)
	default:
		err = fmt.Errorf("failed with %w", err)
	}
	if message != "" {
		err = fmt.Errorf("%w: %s", err, message)
	}
	return nil, "", source.Problem{Message: strings.Join(append([]string{path}, args...), " ") + " " + err.Error()}
}

func missingInterpreter(path string) error {
	text, _ := source.ReadFile(path, source.LargestText)
	line, _, _ := strings.Cut(string(text), "\n")
	if strings.HasSuffix(line, "\r") {
		return errors.New("cannot start, because its #! line ends in CRLF; save it with LF line ends")
	}
	return errors.New("cannot start, because the interpreter on its #! line is missing")
}

type capture struct {
	data  bytes.Buffer
	abort func(error)
}

func (c *capture) Write(data []byte) (int, error) {
	if c.data.Len()+len(data) > mostOutput {
		err := fmt.Errorf("printed more than %d MiB, which is the limit", mostOutput>>20)
		c.abort(err)
		return 0, err
	}
	return c.data.Write(data)
}
