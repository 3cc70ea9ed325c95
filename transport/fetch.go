package transport

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"rdmarun/transport/sshlink"
)

// Fetch is a file to bring from a host.
type Fetch struct {
	// Path is the file on the host. The folder of LocalPath must exist.
	Path, LocalPath string
	Become          Become
}

// Fetch copies a file to the control machine, where it gets the mode 0600. It
// appears whole, checked by SHA-256, or not at all.
func (c *Conn) Fetch(ctx context.Context, fetch Fetch) error {
	staged, err := os.CreateTemp(filepath.Dir(fetch.LocalPath), ".rdmarun-")
	if err == nil {
		defer os.Remove(staged.Name())
		err = c.download(ctx, fetch, staged)
		if err == nil {
			err = staged.Sync()
		}
		err = errors.Join(err, staged.Close())
	}
	if err == nil {
		err = os.Rename(staged.Name(), fetch.LocalPath)
	}
	if err != nil {
		return fmt.Errorf("fetching %s: %w", fetch.Path, err)
	}
	return nil
}

const (
	// leastParted bytes are worth a round trip to learn the size, and a second reading on the host.
	leastParted = 16 << 20
	statusLarge = 97
)

// openRegular leaves the file's size in $size.
const openRegular = `[ -f "$path" ] || [ ! -e "$path" ] || { echo "it is not a regular file" >&2; exit 1; }
exec 5>&1 <"$path" || exit 1
size=$(($(wc -c <"$path")))
`

// sendAndHash reads $path once, so that a file that keeps changing, as in /proc, can be
// fetched. The hash ends standard error, and a failed read spoils it.
const sendAndHash = `{ tee /dev/fd/6 6>&1 >&5 || echo failed; } | checksum /dev/stdin $size >&2`

// hashStart hashes the first $size bytes in the background, which are all unless the file is a growing log.
const hashStart = `{
	sum=$(checksum "$path" $size) && [ $(($(wc -c <"$path"))) = $size ] || sum=$(head -c $size "$path" | checksum /dev/stdin $size)
	echo "$sum" >&2
} &
`

func (f Fetch) command(script string, stdout io.Writer) Command {
	return Command{Functions: ChecksumFunction, Script: "path=" + Quote(f.Path) + "\n" + script, Become: f.Become, Stdout: stdout}
}

func (c *Conn) download(ctx context.Context, fetch Fetch, to *os.File) error {
	size, err := c.downloadWhole(ctx, fetch, to, fmt.Sprintf("[ $size -lt %d ] || { echo $size >&2; exit %d; }\n", leastParted, statusLarge))
	if size == 0 {
		return err
	}
	if err := c.downloadParts(ctx, fetch, to, size); !errors.Is(err, errOtherWay) {
		return err
	}
	if err := to.Truncate(0); err != nil {
		return err
	}
	_, err = c.downloadWhole(ctx, fetch, to, "")
	return err
}

// downloadWhole returns the file's size instead, if unlessLarge says so.
func (c *Conn) downloadWhole(ctx context.Context, fetch Fetch, to *os.File, unlessLarge string) (size int64, err error) {
	hash := sha256.New()
	result, err := c.Run(ctx, fetch.command(openRegular+unlessLarge+sendAndHash, io.MultiWriter(io.NewOffsetWriter(to, 0), hash)))
	said := strings.TrimSpace(string(result.Stderr))
	if size, _ := strconv.ParseInt(said, 10, 64); size > 0 && result.Status == statusLarge {
		return size, nil
	}
	if err := cmp.Or(err, result.failure()); err != nil || strings.HasSuffix(said, hex.EncodeToString(hash.Sum(nil))) {
		return 0, err
	}
	if message, _, more := strings.Cut(said, "\n"); more {
		return 0, errors.New(message)
	}
	return 0, errors.New("the copy's SHA-256 differs from the host's: it was damaged on its way")
}

// errOtherWay means that the file changed while its parts were read, or that the host's dd cannot read them.
var errOtherWay = errors.New("the file must be read in one go")

// downloadParts reads a large file through as many sessions as the host's distance calls for.
func (c *Conn) downloadParts(ctx context.Context, fetch Fetch, to *os.File, size int64) error {
	first, err := c.acquire(ctx, fetch.Become)
	if err != nil {
		return err
	}
	parts := int64(first.link.Channels(ctx, size))
	c.release(first)
	share, hash, sum := size/parts+1, sha256.New(), ""
	flushed := flushMeanwhile(to)
	readers, reading := errgroup.WithContext(ctx)
	for i := range parts {
		script := fmt.Sprintf(`dd if="$path" bs=256k iflag=skip_bytes,count_bytes skip=%d count=%d 2>/dev/null`, i*share, min(share, size-i*share))
		command := fetch.command(script, io.NewOffsetWriter(to, i*share))
		if i == 0 {
			command = fetch.command(fmt.Sprintf("size=%d\n%s%s && wait", size, hashStart, script), io.MultiWriter(command.Stdout, hash))
		}
		readers.Go(func() error {
			result, err := c.Run(reading, command)
			if i == 0 {
				sum = strings.TrimSpace(string(result.Stderr))
			}
			if err == nil && result.Status != 0 || errors.Is(err, sshlink.ErrNoSession) {
				return errOtherWay
			}
			return err
		})
	}
	if err = readers.Wait(); err == nil {
		_, err = io.Copy(hash, io.NewSectionReader(to, share, size))
	}
	if err := cmp.Or(flushed(), err); err != nil || sum == hex.EncodeToString(hash.Sum(nil)) {
		return err
	}
	return errOtherWay
}

// flushMeanwhile keeps the disk writing until stop is called, so that the last flush has little to do.
func flushMeanwhile(file *os.File) (stop func() error) {
	stopped := make(chan struct{})
	var flushing errgroup.Group
	flushing.Go(func() (err error) {
		for err == nil {
			select {
			case <-stopped:
				return nil
			case <-time.After(50 * time.Millisecond):
				err = file.Sync()
			}
		}
		return err
	})
	return func() error {
		close(stopped)
		return flushing.Wait()
	}
}
