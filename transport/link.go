package transport

import (
	"context"
	"errors"
	"io"

	"rdmarun/internal/account"
	"rdmarun/transport/shell"
	"rdmarun/transport/sshlink"
)

// link is an open way to one host.
type link interface {
	// User is the login user.
	User() string
	// Spawn starts /bin/sh. It returns sshlink.ErrNoSession if the host has none to spare.
	Spawn(ctx context.Context) (shell.Process, error)
	// Upload fills an existing file as the login user. It returns
	// sshlink.ErrNoSFTP, having read nothing, if it cannot open it.
	Upload(ctx context.Context, path string, data *io.SectionReader) error
	// UploadAll is Upload for many small files. After ErrNoSFTP, some may have been filled.
	UploadAll(ctx context.Context, files []sshlink.File) error
	// Channels returns how many sessions should share the transfer of so many bytes.
	Channels(ctx context.Context, size int64) int
	// Lost says why the link is known to be dead, or returns nil.
	Lost() error
	// Ping is like Lost, but asks the host.
	Ping(ctx context.Context) error
	Close()
}

// localLink is the control machine itself. Closing it ends its shells' input, as
// a dropped connection would.
type localLink struct {
	life context.Context
	end  context.CancelCauseFunc
}

func newLocalLink() *localLink {
	life, end := context.WithCancelCause(context.Background())
	return &localLink{life, end}
}

func (*localLink) User() string { return account.Current().Name }

func (l *localLink) Spawn(context.Context) (shell.Process, error) {
	process, err := shell.Spawn("/bin/sh")
	if err != nil {
		return process, err
	}
	life, release := context.WithCancel(l.life)
	context.AfterFunc(life, process.Release)
	process.Release = release
	return process, nil
}

func (*localLink) Upload(context.Context, string, *io.SectionReader) error {
	return sshlink.ErrNoSFTP
}

func (*localLink) UploadAll(context.Context, []sshlink.File) error { return sshlink.ErrNoSFTP }

func (*localLink) Channels(context.Context, int64) int { return 1 }

func (l *localLink) Lost() error { return context.Cause(l.life) }

func (l *localLink) Ping(context.Context) error { return l.Lost() }

func (l *localLink) Close() { l.end(errors.New("the connection was closed")) }
