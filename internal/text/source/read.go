package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rdmarun/internal/memory"
)

// The most that is read of one file. Text is parsed, which takes many times its size.
const (
	LargestText = 64 << 20
	LargestData = 1 << 30
	// largestStream is lower, since a pipe or device shows its size only by being read.
	largestStream = 256 << 20
)

// ReadFile is os.ReadFile for a file that the user names, which may be a disk image or have no end.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		limit = min(limit, largestStream)
	}
	var pieces [][]byte
	// The byte more finds the end of a regular file in one piece.
	for total, size := int64(0), info.Size()+1; total+size-1 <= limit; size = max(1, min(total+512, largestPiece, limit+1-total)) {
		// The caller makes text of it, and one copy more.
		if err := memory.Check(int(3 * size)); err != nil {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		}
		piece := make([]byte, size)
		n, err := io.ReadFull(file, piece)
		pieces, total = append(pieces, piece[:n]), total+int64(n)
		switch ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
		case ended && len(pieces) == 1:
			return pieces[0], nil
		case ended:
			return slices.Concat(pieces...), nil
		case err != nil:
			return nil, err
		}
	}
	return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("it is larger than %d MiB, which is the limit", limit>>20)}
}

const largestPiece = 4 << 20

// ReadText reads a text file as NewFile does.
func ReadText(path string) (*File, error) {
	data, err := ReadFile(path, LargestText)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathError.Err)
	}
	return NewFile(path, data)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// NewFile decodes data, and ends all lines with LF.
func NewFile(path string, data []byte) (*File, error) {
	text, err := Decode(path, data)
	if strings.Contains(text, "\r") {
		text = lineEnds.Replace(text)
	}
	return &File{Path: path, Text: text}, err
}

// Decode is where bytes become text: a byte order mark names the encoding, and is
// dropped. Bytes that are not UTF-8 stay as they are, for NotText to find.
// The text comes even with an error.
func Decode(path string, data []byte) (string, error) {
	if len(data) == 0 || data[0] < utf8.RuneSelf { // no mark starts so
		return string(data), nil
	}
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
