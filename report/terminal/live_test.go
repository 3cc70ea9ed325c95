package terminal

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/mattn/go-runewidth"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

func widthOf(line string) int { return runewidth.StringWidth(strings.TrimRight(line, "\n")) }

// console is the far end of a pseudo-terminal.
type console struct {
	mu  sync.Mutex
	raw []byte
}

func openConsole(t *testing.T, columns uint16) (*Terminal, *console) {
	t.Helper()
	t.Setenv("TERM", "xterm")
	far, near, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	if err := pty.Setsize(near, &pty.Winsize{Rows: 24, Cols: columns}); err != nil {
		t.Fatal(err)
	}
	c := &console{}
	go func() {
		buffer := make([]byte, 4096)
		for {
			n, err := far.Read(buffer)
			if err != nil {
				return
			}
			c.mu.Lock()
			c.raw = append(c.raw, buffer[:n]...)
			c.mu.Unlock()
		}
	}()
	return New(near, 0), c
}

func (c *console) received() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.raw)
}

var consoleToken = regexp.MustCompile(`(?s)\x1b\[([0-9;]*)(.)|.`)

// shown returns what a terminal would show by now.
func (c *console) shown() string {
	rows, row, column := [][]rune{nil}, 0, 0
	for _, token := range consoleToken.FindAllStringSubmatch(c.received(), -1) {
		switch {
		case token[2] == "A":
			row -= reporttest.Must(strconv.Atoi(token[1]))
		case token[2] == "K":
			rows[row] = rows[row][:column]
		case token[2] == "J":
			rows, rows[row] = rows[:row+1], rows[row][:column]
		case token[2] == "m":
		case token[0] == "\r":
			column = 0
		case token[0] == "\n":
			if row++; row == len(rows) {
				rows = append(rows, nil)
			}
		case column < len(rows[row]):
			rows[row][column], column = []rune(token[0])[0], column+1
		default:
			rows[row], column = append(rows[row], []rune(token[0])...), column+1
		}
	}
	return strings.Join(lists.Map(rows, func(r []rune) string { return string(r) }), "\n")
}

func (c *console) await(t *testing.T, columns int, want string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(c.shown(), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%q never appeared in:\n%s", want, c.shown())
		}
	}
	shown := c.shown()
	for line := range strings.Lines(shown) {
		if widthOf(line) > columns {
			t.Errorf("%q is wider than the terminal", line)
		}
	}
	return shown
}

func TestLiveAreaComesAndGoes(t *testing.T) {
	const columns = 70
	t.Setenv("NO_COLOR", "")
	terminal, screen := openConsole(t, columns)
	rec := reporttest.NewCluster(4, 1).Slow(2, 0).Concluded()
	terminal.TaskStarted(rec.Tasks[0], []string{"node01", "node02", "node03", "node04"})
	terminal.HostFinished(rec.Tasks[0].Results[0])
	screen.await(t, columns, "1 of 4 hosts done; waiting for node[02-04]")

	terminal.Transferred("node02", "\x1b[2J"+strings.Repeat("日本", 40), 1<<20, 2<<20)
	screen.await(t, columns, "[######......] 1 MiB of 2 MiB")
	terminal.Warn("mind the gap")
	screen.await(t, columns, "TASK [Read the ports]\n  warning: mind the gap\n  [###.........] ")

	round := record.Round{Number: 1, Tests: 4, Seconds: 5}
	terminal.RoundStarted(round)
	screen.await(t, columns, "round 1: 4 tests running")
	terminal.RoundFinished(round, rec.Tests[:1])
	terminal.TaskFinished(rec.Tasks[0])
	terminal.Conclude(rec, "report.html")
	shown := screen.await(t, columns, "Report: report.html\n")
	reporttest.WantAll(t, shown, "TASK [Read the ports]\n  warning: mind the gap\n  round 1: 1 test, ", "  ok: node[01-04]\n")
	reporttest.WantNone(t, shown, "waiting for", "running", "MiB of", "..]")
	reporttest.WantAll(t, screen.received(), "\x1b[1;31mFAIL:")
	reporttest.WantNone(t, screen.received(), "\x1b[2J")
}

func TestNoColor(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	terminal, screen := openConsole(t, 80)
	terminal.Conclude(reporttest.NewCluster(4, 1).Slow(2, 0).Concluded(), "report.html")
	screen.await(t, 80, "Report: report.html\n")
	reporttest.WantNone(t, screen.received(), "\x1b")
}
