package transport

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"io"
	"os"
)

// ChecksumFunction is sh text that defines `checksum FILE [SIZE]`, which prints
// a file's SHA-256. openssl starts more slowly than sha256sum but hashes about
// three times as fast, so it gets the large files.
//
//go:embed checksum.sh
var ChecksumFunction string

// Source is content to push, hashed once however many hosts get it.
type Source struct {
	path    string
	content []byte
	size    int64
	sum     string
	// onHost is the file that the host copies by itself.
	onHost string
}

// FileSource hashes a file on the control machine.
func FileSource(path string) (*Source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	source := &Source{path: path}
	source.sum, source.size, err = source.hash()
	if err != nil {
		return nil, err
	}
	return source, nil
}

// BytesSource returns a Source that holds content.
func BytesSource(content []byte) *Source {
	sum := sha256.Sum256(content)
	return &Source{content: content, size: int64(len(content)), sum: hex.EncodeToString(sum[:])}
}

// HostSource returns a Source that is another file of the host itself. Nothing travels, so the copy is not hashed.
func HostSource(path string, size int64) *Source { return &Source{onHost: path, size: size} }

// SHA256 returns the content's hash in hexadecimal.
func (s *Source) SHA256() string { return s.sum }

// Path returns the file on the control machine, or "" for content that is only in memory.
func (s *Source) Path() string { return s.path }

// Size returns the content's length in bytes.
func (s *Source) Size() int64 { return s.size }

// Open reads the content from its start.
func (s *Source) Open() (io.ReadCloser, error) { return s.open() }

type openSource interface {
	io.ReadCloser
	io.ReaderAt
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func (s *Source) open() (openSource, error) {
	if s.path == "" {
		return memoryFile{bytes.NewReader(s.content)}, nil
	}
	return os.Open(s.path)
}

// read returns a small content. Of a file that has grown, it returns one byte too many.
func (s *Source) read() ([]byte, error) {
	content, err := s.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, s.size+1))
}

func (s *Source) hash() (sum string, size int64, err error) {
	content, err := s.Open()
	if err != nil {
		return "", 0, err
	}
	defer content.Close()
	hash := sha256.New()
	size, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

// explainMismatch says why a host's copy has another hash.
func (s *Source) explainMismatch() error {
	if sum, _, err := s.hash(); err != nil || sum != s.sum {
		return fmt.Errorf("%s changed on the control machine while it was being sent", s.path)
	}
	return fmt.Errorf("the copy on the host does not have the SHA-256 %s: it was damaged on its way", s.sum)
}
