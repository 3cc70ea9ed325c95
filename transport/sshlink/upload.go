package sshlink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// ErrNoSFTP means that SFTP cannot open the file, and another way is needed.
var ErrNoSFTP = errors.New("SFTP is not available")

const (
	portablePacket = 32 << 10
	// openSSHPacket is the most that OpenSSH takes: 256 KiB less its overhead.
	openSSHPacket = 261120
	// mostWrites in flight keep the 2 MiB window of an SSH channel full. To a near host that only
	// makes sshd shuffle its buffers, so it gets what bytesPerSecond needs.
	mostWrites     = 64
	bytesPerSecond = 500e6

	// A channel carries one window each round trip. So a distant host gets a
	// large file over more channels, one for each roundTripPerChannel.
	roundTripPerChannel = 4 * time.Millisecond
	mostChannels        = 4
	leastPerChannel     = 8 << 20
)

// Upload fills an existing file by concurrent SFTP writes. After an error the
// file may have holes.
func (l *Link) Upload(ctx context.Context, path string, data *io.SectionReader) error {
	// Ending the context closes the sessions, which, unlike closing the SFTP client, ends a stuck transfer.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	channels, writes := l.parallelism(ctx, data.Size())
	files := make([]*sftp.File, channels)
	var opening sync.WaitGroup
	for i := range files {
		opening.Go(func() { files[i] = l.openForWriting(ctx, path) })
	}
	opening.Wait()
	// MaxSessions may allow only some.
	if files = slices.DeleteFunc(files, func(file *sftp.File) bool { return file == nil }); len(files) == 0 {
		return ErrNoSFTP
	}
	l.socket.uploads.Add(1)
	defer l.socket.uploads.Add(-1)
	share := data.Size()/int64(len(files)) + 1
	writers, writing := errgroup.WithContext(ctx)
	for i, file := range files {
		writers.Go(func() error {
			offset := int64(i) * share
			part := io.NewSectionReader(data, offset, share)
			_, err := await(writing, func() (bool, error) { return true, writePart(file, offset, part, writes) })
			return err
		})
	}
	return writers.Wait()
}

// Channels returns how many sessions should share the transfer of so many bytes.
func (l *Link) Channels(ctx context.Context, size int64) int {
	channels, _ := l.parallelism(ctx, size)
	return channels
}

// parallelism returns how many channels carry a file, and how many writes each keeps in flight.
func (l *Link) parallelism(ctx context.Context, size int64) (channels, writes int) {
	most := min(size/leastPerChannel, mostChannels)
	start := time.Now()
	if most < 2 || l.Ping(ctx) != nil {
		return 1, mostWrites
	}
	roundTrip := time.Since(start)
	return int(min(most, 1+int64(roundTrip/roundTripPerChannel))), min(mostWrites, 1+int(roundTrip.Seconds()*bytesPerSecond)/l.packetSize())
}

func (l *Link) packetSize() int {
	if bytes.Contains(l.client.ServerVersion(), []byte("OpenSSH")) {
		return openSSHPacket
	}
	return portablePacket
}

// startSFTP starts a session that lasts as long as ctx. It returns nil if it cannot.
func (l *Link) startSFTP(ctx context.Context) *sftp.Client {
	session, err := l.open(ctx, func(session *ssh.Session) error { return session.RequestSubsystem("sftp") })
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, session.Release)
	go func() { _, _ = io.Copy(io.Discard, session.Stderr) }()
	client, _ := await(ctx, func() (*sftp.Client, error) {
		return sftp.NewClientPipe(session.Stdout, session.Stdin, sftp.MaxPacketUnchecked(l.packetSize()))
	})
	return client
}

// openForWriting opens the file in a session of its own. It returns nil if it cannot.
func (l *Link) openForWriting(ctx context.Context, path string) *sftp.File {
	client := l.startSFTP(ctx)
	if client == nil {
		return nil
	}
	file, _ := await(ctx, func() (*sftp.File, error) { return client.OpenFile(path, os.O_WRONLY) })
	return file
}

// File is a small file to upload.
type File struct {
	Path string
	Size int64
	Open func() (io.ReadCloser, error)
}

// UploadAll fills existing files, many at a time, through one session.
func (l *Link) UploadAll(ctx context.Context, files []File) error {
	// These bound the memory in use, and the files that the host has open.
	const mostBytes, leastWeight = 4 << 20, 16 << 10
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client := l.startSFTP(ctx)
	if client == nil {
		return ErrNoSFTP
	}
	// The writers are waited for, so that none is still at work when another way is tried.
	_, err := await(ctx, func() (bool, error) {
		room := semaphore.NewWeighted(mostBytes)
		writers, writing := errgroup.WithContext(ctx)
		for _, file := range files {
			weight := min(max(file.Size, leastWeight), mostBytes/4)
			if room.Acquire(writing, weight) != nil {
				break
			}
			writers.Go(func() error {
				defer room.Release(weight)
				return l.writeWhole(client, file)
			})
		}
		return true, cmp.Or(writers.Wait(), ctx.Err())
	})
	return err
}

func (l *Link) writeWhole(client *sftp.Client, file File) error {
	remote, err := client.OpenFile(file.Path, os.O_WRONLY)
	if err != nil {
		return ErrNoSFTP
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if file.Size > int64(l.packetSize()) {
		return writePart(remote, 0, content, 4)
	}
	// The library would take a whole packet's buffer for each file.
	data, err := io.ReadAll(io.LimitReader(content, file.Size+1))
	if content.Close(); err == nil {
		_, err = remote.Write(data)
	}
	return closeWritten(remote, err)
}

func writePart(file *sftp.File, offset int64, part io.Reader, writes int) error {
	_, err := file.Seek(offset, io.SeekStart)
	if err == nil {
		_, err = file.ReadFromWithConcurrency(part, writes)
	}
	return closeWritten(file, err)
}

func closeWritten(file *sftp.File, err error) error {
	if err == nil {
		err = file.Close()
	}
	if _, refused := errors.AsType[*sftp.StatusError](err); refused {
		err = fmt.Errorf("the host could not write the file; its disk or quota may be full: %w", err)
	}
	return err
}
