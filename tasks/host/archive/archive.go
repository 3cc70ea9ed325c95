// Package archive lists what tar and zip archives hold, and what unpacking them
// would put where.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"rdmarun/tasks/host/hostfile"
)

// Archive is the list of an archive's members.
type Archive struct {
	Zip bool
	// Compression is tar's option for it, or "".
	Compression string
	Members     []Member
}

// Member is one entry of an archive.
type Member struct {
	// Name is as the archive has it, and Path is where it lands.
	Name, Path string
	Kind       hostfile.Kind
	// Mode is known if HasMode is set.
	Mode    uint32
	HasMode bool
	UID     int64
	GID     int64
	Owner   string
	Group   string
	Size    int64
	SHA256  string
	// LinkText is what a symbolic link says, and HardLink names an earlier member.
	LinkText, HardLink string
}

// Read lists the archive at path, whose kind is told by its content.
func Read(ctx context.Context, path string) (*Archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffered := bufio.NewReaderSize(interruptible{ctx, file}, 1<<16)
	start, _ := buffered.Peek(512)
	if bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PK\x05\x06")) {
		return readZip(ctx, path)
	}
	archive := &Archive{}
	var plain io.Reader = buffered
	switch begins := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }; {
	case len(start) == 512 && string(start[257:262]) == "ustar":
	case begins("\x1f\x8b"):
		archive.Compression = "--gzip"
		plain, err = gzip.NewReader(buffered)
	case begins("BZh"):
		archive.Compression, plain = "--bzip2", bzip2.NewReader(buffered)
	case begins("\xfd7zXZ\x00"):
		archive.Compression = "--xz"
		plain, err = xz.NewReader(buffered)
	case begins("\x5d\x00\x00"):
		archive.Compression = "--lzma"
		plain, err = lzma.NewReader(buffered)
	case begins("\x28\xb5\x2f\xfd"), begins("\x50\x2a\x4d\x18"):
		// RHEL 8's tar is older than --zstd.
		archive.Compression = "--use-compress-program=zstd"
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(buffered); err == nil {
			defer decoder.Close()
			plain = decoder
		}
	}
	if err == nil {
		archive.Members, err = readTar(plain)
	}
	if err != nil {
		return nil, fmt.Errorf("not a whole zip or tar archive (plain, gzip, bzip2, xz, lzma or zstd): %w", err)
	}
	return archive, nil
}

type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.Read(buffer)
}

func (m *Member) hash(content io.Reader) error {
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	m.Size, m.SHA256 = size, hex.EncodeToString(hash.Sum(nil))
	return err
}

func readTar(plain io.Reader) ([]Member, error) {
	kinds := map[byte]hostfile.Kind{
		tar.TypeDir: hostfile.Directory, tar.TypeSymlink: hostfile.Link,
		tar.TypeFifo: hostfile.FIFO, tar.TypeChar: hostfile.Character, tar.TypeBlock: hostfile.Block,
	}
	var members []Member
	reader := tar.NewReader(plain)
	for {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && len(members) == 0:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			// A compressed stream's own checksum comes last.
			_, err = io.Copy(io.Discard, plain)
			return members, err
		case err != nil:
			return nil, err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		member := Member{
			Name: header.Name, Kind: kinds[header.Typeflag], Mode: uint32(header.Mode) & 0o7777, HasMode: true,
			UID: int64(header.Uid), GID: int64(header.Gid), Owner: header.Uname, Group: header.Gname,
		}
		switch {
		case header.Typeflag == tar.TypeLink:
			member.HardLink = header.Linkname
		case member.Kind == hostfile.Link:
			member.LinkText = header.Linkname
		case member.Kind == hostfile.Absent:
			member.Kind = hostfile.Regular
			if err := member.hash(reader); err != nil {
				return nil, err
			}
		}
		members = append(members, member)
	}
}

func readZip(ctx context.Context, path string) (*Archive, error) {
	reader, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	archive := &Archive{Zip: true}
	for _, file := range reader.File {
		member, err := readZipMember(ctx, file)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", file.Name, err)
		}
		archive.Members = append(archive.Members, member)
	}
	return archive, nil
}

func readZipMember(ctx context.Context, file *zip.File) (Member, error) {
	const madeOnUnix, longestLink = 3, 4096
	mode := file.Mode()
	member := Member{Name: file.Name, Kind: hostfile.Directory, Mode: uint32(mode.Perm())}
	member.HasMode = file.CreatorVersion>>8 == madeOnUnix && member.Mode != 0
	if mode.IsDir() {
		return member, nil
	}
	content, err := file.Open()
	if err != nil {
		return member, err
	}
	defer content.Close()
	if mode&fs.ModeSymlink != 0 {
		text, err := io.ReadAll(io.LimitReader(content, longestLink))
		member.Kind, member.LinkText = hostfile.Link, string(text)
		return member, err
	}
	member.Kind = hostfile.Regular
	err = member.hash(interruptible{ctx, content})
	return member, err
}
