package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
)

// ReadText reads a text file as NewFile does.
func ReadText(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathError.Err)
	}
	return NewFile(path, data), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// NewFile drops a byte order mark, decodes UTF-16 and ends all lines with LF.
func NewFile(path string, data []byte) *File {
	return &File{Path: path, Text: lineEnds.Replace(strings.TrimPrefix(FromUTF16(string(data)), "\ufeff"))}
}

// FromUTF16 decodes text that starts with UTF-16's byte order mark, and returns any other as it is.
func FromUTF16(text string) string {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		// With the mark there, it cannot fail: what is malformed becomes U+FFFD.
		text, _ = encoding.UTF16(encoding.LittleEndian, encoding.ExpectBOM).NewDecoder().String(text)
	}
	return text
}

// Whole returns the place of a problem with a whole file.
func Whole(path string) Position { return Position{File: &File{Path: path}} }

// CurlyQuotes are what word processors make of straight ones.
const CurlyQuotes = "“”‘’„"

// NotText finds the first byte that shows a file to be binary, or in another encoding.
func NotText(file *File) (Problem, bool) {
	for offset, r := range file.Text {
		var message string
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(file.Text[offset:], string(utf8.RuneError)):
			message = fmt.Sprintf("the byte 0x%02x is not UTF-8", file.Text[offset])
		case unicode.IsControl(r) && !unicode.IsSpace(r) || r == '\v' || r == '\f':
			message = fmt.Sprintf("the control character %U is not allowed", r)
		default:
			continue
		}
		start := strings.LastIndexByte(file.Text[:offset], '\n') + 1
		at := Position{File: file, Line: strings.Count(file.Text[:start], "\n") + 1, Column: utf8.RuneCountInString(file.Text[start:offset]) + 1}
		return Problem{At: at, Message: message, Hint: "save the file as plain UTF-8 text"}, true
	}
	return Problem{}, false
}
