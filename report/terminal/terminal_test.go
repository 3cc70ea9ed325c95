package terminal

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

// play tells a terminal of a record as a run would.
func play(terminal *Terminal, rec *record.Record) {
	hosts := lists.Map(rec.Hosts, func(h record.Host) string { return h.Name })
	for i, task := range rec.Tasks {
		if i == 0 {
			terminal.PlayStarted(task.Play, hosts)
		}
		terminal.TaskStarted(task, hosts)
		for _, result := range task.Results {
			terminal.HostFinished(result)
		}
		terminal.TaskFinished(task)
	}
	for _, tests := range lists.GroupBy(rec.Tests, func(t record.Test) int { return t.Round }) {
		terminal.RoundFinished(record.Round{Number: tests[0].Round}, tests)
	}
}

func replay(rec *record.Record, verbosity int) string {
	var out strings.Builder
	terminal := New(&out, verbosity)
	play(terminal, rec)
	terminal.Conclude(rec, "reports/run/report.html")
	return out.String()
}

func TestPipeGetsPlainFoldedLines(t *testing.T) {
	got := replay(reporttest.NewCluster(8, 2).Slow(2, 1).Slow(3, 1).Troubled().Concluded(), 0)
	if os.Getenv("UPDATE") != "" {
		_ = os.WriteFile("testdata/pipe.txt", []byte(got), 0o644)
	}
	if diff := cmp.Diff(string(reporttest.Must(os.ReadFile("testdata/pipe.txt"))), got); diff != "" {
		t.Errorf("%s\nUPDATE=1 accepts the change", diff)
	}
}

func TestManyDifferentFailuresAreAbridged(t *testing.T) {
	c := reporttest.NewCluster(100, 1)
	for i := range c.Hosts {
		c.Tasks[0].Results[i] = record.TaskResult{Host: c.Hosts[i].Name, Status: record.TaskFailed, Message: fmt.Sprint("reason ", i+1)}
	}
	brief, verbose := replay(c.Concluded(), 0), replay(c.Concluded(), 1)
	reporttest.WantAll(t, brief, "node020: reason 20\n", "failed: node[021-100]: (80 more results: see report.json)")
	reporttest.WantAll(t, verbose, "node100: reason 100\n")
}

func TestPipeGetsSignsOfLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		terminal := New(&out, 0)
		terminal.TaskStarted(record.Task{Name: "Push"}, []string{"n1", "n2", "n3"})
		terminal.HostFinished(record.TaskResult{Host: "n1", Status: record.TaskFailed})
		terminal.Transferred("n2", "/srv/ofed.tgz", 0, 400<<20)
		terminal.Transferred("n2", "/srv/ofed.tgz", 100<<20, 400<<20)
		time.Sleep(15 * time.Second)
		terminal.RoundStarted(record.Round{Number: 2, Purpose: "soak", Tests: 4, Seconds: 60})
		time.Sleep(30 * time.Second)
		terminal.TaskFinished(record.Task{Seconds: 45})
		time.Sleep(time.Hour)
		terminal.Conclude(&record.Record{}, "")
		reporttest.WantAll(t, out.String(), `TASK [Push]
  ... 0:10 1 of 3 hosts done, 1 failed; waiting for n[2-3]
  ... 100 MiB of 400 MiB at 10 MiB/s to 1 host: ofed.tgz
  ... 0:25 round 2 (soak): 4 tests running, about 0:35 left
  took 45 s

Summary`, "Report: not saved\n")
	})
}

func TestStalledReaderDoesNotHoldUpTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		terminal, rec := New(writer, 0), reporttest.NewCluster(4, 1).Concluded()
		for range 1000 {
			play(terminal, rec) // were this to block, synctest would report a deadlock
		}
		go func() {
			terminal.Conclude(rec, "")
			terminal.Warn("too late")
			writer.Close()
		}()
		out := string(reporttest.Must(io.ReadAll(reader)))
		if strings.Count(out, "TASK") != 1000 || !strings.HasSuffix(out, "Report: not saved\n") {
			t.Errorf("lines were lost or added: %s", out[max(len(out)-600, 0):])
		}
	})
}

func TestClosedStdoutDoesNotEndTheProcess(t *testing.T) {
	const finished = 7
	if os.Getenv("REPORT_TEST_CHILD") != "" {
		terminal, rec := New(os.Stdout, 0), reporttest.NewCluster(4, 1).Concluded()
		play(terminal, rec)
		terminal.Conclude(rec, "")
		os.Exit(finished)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	child := exec.CommandContext(t.Context(), reporttest.Must(os.Executable()), "-test.run=^"+t.Name()+"$")
	child.Env, child.Stdout = append(os.Environ(), "REPORT_TEST_CHILD=1"), writer
	if err := child.Run(); child.ProcessState.ExitCode() != finished {
		t.Errorf("the process ended with %v", err)
	}
}

func TestHostileTextStaysTextOnTheTerminal(t *testing.T) {
	out := replay(reporttest.HostileRecord(), 1)
	reporttest.WantNone(t, out, "\x1b", "\r", "\u009b", "\u202e", "\u2028", "\xff", "\x00")
	reporttest.WantAll(t, out, reporttest.HostileMarkup+`\x1b[2J\r\u009b\u202e\u2028\xff\x00`, "\nFAIL: ")
	for line := range strings.Lines(out) {
		if strings.HasPrefix(strings.TrimSpace(line), "PASS") {
			t.Errorf("a line poses as a verdict: %q", line)
		}
	}
}

func TestPaddingCannotWrapTextToTheMargin(t *testing.T) {
	for padding := range 90 {
		p := printer{columns: 40}
		text := "x" + strings.Repeat(" ", padding) + "PASS: all well\t日本語" + strings.Repeat("y", padding)
		p.resultGroup(report.ResultGroup{Hosts: []string{"n1"}, Status: record.TaskFailed, Message: text, Output: text})
		for line := range strings.Lines(p.String()) {
			if line[0] != ' ' || widthOf(line) > 40 {
				t.Fatalf("%q reaches the margin", line)
			}
		}
	}
}
