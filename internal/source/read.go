package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// ReadText reads a text file as NewFile does.
func ReadText(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathError.Err)
	}
	return NewFile(path, data), err
}

// NewFile drops a byte order mark, decodes UTF-16 and turns CRLF into LF.
func NewFile(path string, data []byte) *File {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		// With the mark there, it cannot fail: what is malformed becomes U+FFFD.
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	}
	return &File{Path: path, Text: strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")}
}

// Whole returns the place of a problem with a whole file.
func Whole(path string) Position { return Position{File: &File{Path: path}} }
