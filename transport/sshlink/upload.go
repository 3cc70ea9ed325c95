package sshlink

import (
	"bytes"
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

// openForWriting opens the file in a session of its own, which lasts as long as ctx. It returns nil if it cannot.
func (l *Link) openForWriting(ctx context.Context, path string) *sftp.File {
	session, err := l.open(ctx, func(session *ssh.Session) error { return session.RequestSubsystem("sftp") })
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, session.Release)
	go func() { _, _ = io.Copy(io.Discard, session.Stderr) }()

	file, _ := await(ctx, func() (*sftp.File, error) {
		client, err := sftp.NewClientPipe(session.Stdout, session.Stdin, sftp.MaxPacketUnchecked(l.packetSize()))
		if err != nil {
			return nil, err
		}
		return client.OpenFile(path, os.O_WRONLY)
	})
	return file
}

func writePart(file *sftp.File, offset int64, part io.Reader, writes int) error {
	_, err := file.Seek(offset, io.SeekStart)
	if err == nil {
		_, err = file.ReadFromWithConcurrency(part, writes)
	}
	if err == nil {
		err = file.Close()
	}
	if _, refused := errors.AsType[*sftp.StatusError](err); refused {
		err = fmt.Errorf("the host could not write the file; its disk or quota may be full: %w", err)
	}
	return err
}
