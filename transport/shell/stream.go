package shell

import (
	"bytes"
	"crypto/rand"
	"io"
	"sync"
)

// markerLead starts every marker. Text rarely holds it, so output is seldom held
// back while a marker is ruled out.
const markerLead = "\036"

const longestTrailer, smallestRead, largestRead = 64, 2 << 10, 256 << 10

// newMarker returns a word that no command can know, and so none can print.
func newMarker() string { return rand.Text() }

// stream splits one output of a shell at markers.
type stream struct {
	ended chan struct{}

	mu     sync.Mutex
	marker []byte
	sink   io.Writer
	found  chan string
	held   []byte
}

func newStream(from io.Reader) *stream {
	s := &stream{ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		small := make([]byte, smallestRead)
		for buffer, bulk := small, 0; ; {
			n, err := from.Read(buffer)
			s.consume(buffer[:n])
			if err != nil {
				return
			}
			// Bulk is passed on in large pieces, but an ordinary answer takes no large buffer.
			if bulk += n; n < smallestRead {
				buffer, bulk = small, 0
			} else if bulk > 32*len(buffer) && len(buffer) < largestRead {
				buffer = make([]byte, min(16*len(buffer), largestRead))
			}
		}
	}()
	return s
}

// expect sends output to sink up to marker, then yields the rest of the marker's
// line. Output that nobody expects is dropped. The sink deals with its own errors.
func (s *stream) expect(marker string, sink io.Writer) <-chan string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.marker, s.sink, s.held = []byte(markerLead+marker), sink, nil
	s.found = make(chan string, 1)
	return s.found
}

// abandon stops expecting. Afterwards the sink is no longer written to.
func (s *stream) abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sink != nil && !bytes.HasPrefix(s.held, s.marker) {
		s.pass(s.held)
	}
	s.sink, s.held = nil, nil
}

func (s *stream) consume(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sink == nil {
		return
	}
	if len(s.held) > 0 {
		data = append(s.held, data...)
	}
	start := bytes.Index(data, s.marker)
	if start < 0 {
		start = len(data)
		if lead := bytes.LastIndexByte(data, markerLead[0]); lead >= 0 && bytes.HasPrefix(s.marker, data[lead:]) {
			start = lead
		}
	}
	s.pass(data[:start])
	s.held = bytes.Clone(data[start:])
	if rest, ok := bytes.CutPrefix(s.held, s.marker); ok {
		if trailer, _, whole := bytes.Cut(rest, []byte("\n")); whole || len(rest) > longestTrailer {
			s.found <- string(trailer)
			s.sink, s.held = nil, nil
		}
	}
}

func (s *stream) pass(data []byte) {
	if len(data) > 0 {
		_, _ = s.sink.Write(data)
	}
}

// await returns the trailer that found yields, or false if the stream ends or
// giveUp is closed first.
func (s *stream) await(found <-chan string, giveUp <-chan struct{}) (string, bool) {
	select {
	case trailer := <-found:
		return trailer, true
	case <-s.ended:
	case <-giveUp:
	}
	select {
	case trailer := <-found:
		return trailer, true
	default:
		return "", false
	}
}

// Capture keeps the first Limit bytes written to it.
type Capture struct {
	Limit     int
	Data      []byte
	Truncated bool
}

func (c *Capture) Write(data []byte) (int, error) {
	room := min(len(data), c.Limit-len(c.Data))
	c.Data = append(c.Data, data[:room]...)
	c.Truncated = c.Truncated || room < len(data)
	return len(data), nil
}
