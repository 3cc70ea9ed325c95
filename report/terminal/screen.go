package terminal

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"rdmarun/internal/lists"
	"rdmarun/report"
)

// screen is the output. On a terminal it keeps a live area under the lines that stay.
type screen struct {
	out io.Writer
	// file is our own descriptor for out, if that is a file.
	file *os.File
	// fd is the terminal, where isLive is set.
	fd     int
	isLive bool
	shown  []string
	broken bool
}

func newScreen(out io.Writer) *screen {
	s := &screen{out: out}
	file, ok := out.(*os.File)
	if !ok {
		return s
	}
	// Go ends the process when a write to descriptor 1 or 2 meets a closed pipe.
	// On a copy it is only an error, so the run can finish and save its report.
	if fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 3); err == nil {
		s.file, s.fd = os.NewFile(uintptr(fd), file.Name()), fd
		s.out, s.isLive = s.file, term.IsTerminal(fd) && os.Getenv("TERM") != "dumb"
	}
	return s
}

// size returns zeros for a pipe.
func (s *screen) size() (columns, rows int) {
	if !s.isLive {
		return 0, 0
	}
	if columns, rows, err := term.GetSize(s.fd); err == nil && columns > 0 && rows > 0 {
		return columns, rows
	}
	return 80, 24
}

// draw adds text for good and replaces the live area, in one write so that
// nothing flickers. Live lines are cut to fit, since a wrapped one could not be taken back.
func (s *screen) draw(text string, live []string) {
	columns, rows := s.size()
	live, _ = report.Head(live, max(rows-1, 0))
	live = lists.Map(live, func(line string) string { return runewidth.Truncate(line, columns-1, "…") })
	if s.broken || text == "" && slices.Equal(live, s.shown) {
		return
	}
	var frame strings.Builder
	if len(s.shown) > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA", len(s.shown))
		if text != "" {
			frame.WriteString("\x1b[J")
		}
	}
	frame.WriteString(text)
	for _, line := range live {
		frame.WriteString(line + "\x1b[K\n")
	}
	if len(live) < len(s.shown) && text == "" {
		frame.WriteString("\x1b[J")
	}
	_, err := io.WriteString(s.out, frame.String())
	s.shown, s.broken = live, err != nil
}

func (s *screen) close() {
	if s.file != nil {
		s.file.Close()
	}
}
