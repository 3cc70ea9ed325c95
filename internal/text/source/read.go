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
	"golang.org/x/text/transform"
)

// ReadText reads a text file as NewFile does.
func ReadText(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathError.Err)
	}
	return NewFile(path, data)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// NewFile decodes data, and ends all lines with LF.
func NewFile(path string, data []byte) (*File, error) {
	text, err := Decode(path, data)
	return &File{Path: path, Text: lineEnds.Replace(text)}, err
}

// Decode is where bytes become text: a byte order mark names the encoding, and is
// dropped. Bytes that are not UTF-8 stay as they are, for NotText to find.
// The text comes even with an error.
func Decode(path string, data []byte) (string, error) {
	text, _, err := transform.String(encoding.BOMOverride(transform.Nop), string(data))
	// The decoder makes U+FFFD of broken UTF-16, and says nothing.
	if before, _, found := strings.Cut(text, "\ufffd"); found && utf8.ValidString(text) && !utf8.Valid(data) {
		// The file has no text, so that no line of it is quoted: it may be a password.
		at := positionAfter(&File{Path: path}, before)
		return text, Problem{At: at, Message: "the UTF-16 text is damaged here", Hint: saveAsUTF8}
	}
	return text, err
}

const saveAsUTF8 = "save the file as plain UTF-8 text"

func positionAfter(file *File, text string) Position {
	line := text[strings.LastIndexByte(text, '\n')+1:]
	return Position{File: file, Line: strings.Count(text, "\n") + 1, Column: utf8.RuneCountInString(line) + 1}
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
		return Problem{At: positionAfter(file, file.Text[:offset]), Message: message, Hint: saveAsUTF8}, true
	}
	return Problem{}, false
}
