// Package source names places in the user's files and the mistakes found there.
package source

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// File is an input file, kept so that a problem can quote its line.
type File struct {
	Path string
	Text string
	// Secret marks text that was decrypted, which no message quotes.
	Secret bool
	// starts is worked out at the first problem, after which Text must not change.
	starts atomic.Pointer[[]int32]
}

// lineStarts keeps a file with a problem on every line from being searched for each.
func (f *File) lineStarts() []int32 {
	if known := f.starts.Load(); known != nil {
		return *known
	}
	starts, offset := []int32{0}, 0
	for line := range strings.Lines(f.Text) {
		if offset += len(line); strings.HasSuffix(line, "\n") {
			starts = append(starts, int32(offset))
		}
	}
	f.starts.Store(&starts)
	return starts
}

// LineOffset returns where a line starts in Text, or the nearest line that there is.
func (f *File) LineOffset(line int) int {
	starts := f.lineStarts()
	return int(starts[max(1, min(line, len(starts)))-1])
}

// PositionOf returns the place of a byte of Text.
func (f *File) PositionOf(offset int) Position {
	line, _ := slices.BinarySearch(f.lineStarts(), int32(offset+1))
	return Position{File: f, Line: line, Column: utf8.RuneCountInString(f.Text[f.LineOffset(line):offset]) + 1}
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
	if p.File == nil || p.Line < 1 || p.Line > len(p.File.lineStarts()) {
		return "", false
	}
	line, _, ended := strings.Cut(p.File.Text[p.File.LineOffset(p.Line):], "\n")
	return strings.TrimRight(line, "\r"), ended || line != ""
}
