// Package answer is the one format in which scripts on hosts answer.
//
// An answer is a series of records: a mark, a key, a NUL and a value, which runs
// to the next mark. The mark is a NUL and letters drawn at random for each run,
// so a value may hold any bytes, and a key any but NUL. A key may repeat. A record
// without a key only ends the one before. The mark's life is why answers are never stored.
//
// Scripts write with three functions, which start no program:
//
//	say KEY [VALUE]  a whole record; one of a single line is one write, so jobs can share the output
//	section KEY      a record whose value is whatever is printed next
//	say_lines KEY    a record for each line of its input
package answer

import (
	"bytes"
	"crypto/rand"
	_ "embed"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
)

//go:embed writer.sh
var writer string

// The letter keeps a digit from becoming part of printf's \0.
var mark = "\x00r" + rand.Text()[:12]

// Writer is sh that defines the functions.
var Writer = strings.ReplaceAll(writer, "MARK", mark[1:])

// Answer holds each key's values in order.
type Answer map[string][]string

// Parse reads a script's output.
func Parse(output string) Answer {
	a := Answer{}
	_, output, _ = strings.Cut(output, mark)
	for record := range strings.SplitSeq(output, mark) {
		if key, value, ok := cut(record); ok {
			a[key] = append(a[key], value)
		}
	}
	return a
}

func cut(record string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(record, "\x00")
	return key, value, ok && key != ""
}

// Has reports whether the key was written, even without a value.
func (a Answer) Has(key string) bool { return len(a[key]) > 0 }

// Text returns the key's first value, or "".
func (a Answer) Text(key string) string {
	if !a.Has(key) {
		return ""
	}
	return a[key][0]
}

// Line is Text without the space around it.
func (a Answer) Line(key string) string { return strings.TrimSpace(a.Text(key)) }

// Lines returns the lines of all the key's values, without the space around them.
func (a Answer) Lines(key string) []string {
	return lists.Map(strings.Split(strings.Join(a[key], "\n"), "\n"), strings.TrimSpace)
}

// Number returns 0 for what is absent, negative or no number.
func (a Answer) Number(key string) int {
	n, err := strconv.ParseInt(a.Line(key), 0, 32)
	if err != nil {
		return 0
	}
	return int(max(n, 0))
}

// Under returns the records whose keys start with prefix, less that prefix.
func (a Answer) Under(prefix string) Answer {
	part := Answer{}
	for key, values := range a {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			part[rest] = values
		}
	}
	return part
}

// Texts maps each key to its first value.
func (a Answer) Texts() map[string]string {
	texts := make(map[string]string, len(a))
	for key := range a {
		texts[key] = a.Text(key)
	}
	return texts
}

// Stream reads an answer while it is being written.
type Stream struct {
	// Record is called once a record has ended, which for say is at once.
	Record func(key, value string)
	// Limit is how many bytes of a record are kept.
	Limit   int
	pending []byte
}

func (s *Stream) Write(data []byte) (int, error) {
	s.pending = append(s.pending, data...)
	for {
		record, rest, ended := bytes.Cut(s.pending, []byte(mark))
		if !ended {
			break
		}
		if key, value, ok := cut(string(record[:min(len(record), s.Limit)])); ok {
			s.Record(key, value)
		}
		s.pending = rest
	}
	// The end may be the start of a mark.
	if end := len(s.pending) - len(mark); end > s.Limit {
		s.pending = append(s.pending[:s.Limit], s.pending[end:]...)
	}
	return len(data), nil
}
