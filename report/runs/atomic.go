package runs

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const stagedPrefix = ".rdmarun-staged-"

func isStaged(name string) bool { return strings.HasPrefix(name, stagedPrefix) }

func stagedBeside(path string) string {
	return filepath.Join(filepath.Dir(path), stagedPrefix+rand.Text())
}

// A file is for whoever the umask lets read it, or only for its owner.
const shared, private fs.FileMode = 0o666, 0o600

// writeAtomically leaves path either as it was or whole, even if the power fails.
func writeAtomically(path, text string, mode fs.FileMode) error {
	return streamAtomically(path, mode, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func streamAtomically(path string, mode fs.FileMode, write func(io.Writer) error) error {
	staged := stagedBeside(path)
	file, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(staged, path)
}

// lock keeps other runs from rewriting the index or removing runs meanwhile. Every
// step is safe alone, so where it cannot be had (NFS, a stopped process) the work
// goes on, and at worst the index lacks a run until the next.
func (f *Folder) lock() (unlock func()) {
	const longestWait = 30 * time.Second
	dir, err := os.Open(f.dir)
	if err != nil {
		return func() {}
	}
	for deadline := time.Now().Add(longestWait); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
	}
	return func() { dir.Close() }
}
