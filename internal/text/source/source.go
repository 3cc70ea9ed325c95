// Package source names places in the user's files and the mistakes found there.
package source

import (
	"fmt"
	"strings"
)

// File is an input file, kept so that a problem can quote its line.
type File struct {
	Path string
	Text string
	// Secret marks text that was decrypted, which no message quotes.
	Secret bool
}

// Position is a place in a file. Lines and columns count from 1; 0 is unknown.
type Position struct {
	File         *File
	Line, Column int
}

// String returns "path:line:column", or as much of it as is known.
func (p Position) String() string {
	switch {
	case p.File == nil:
		return ""
	case p.Line == 0:
		return p.File.Path
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File.Path, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File.Path, p.Line, p.Column)
}

// Path returns the file's path, or "" where the place is unknown.
func (p Position) Path() string {
	if p.File == nil {
		return ""
	}
	return p.File.Path
}

func (p Position) lineText() (string, bool) {
	if p.File == nil {
		return "", false
	}
	number := 0
	for line := range strings.Lines(p.File.Text) {
		if number++; number == p.Line {
			return strings.TrimRight(line, "\r\n"), true
		}
	}
	return "", false
}
