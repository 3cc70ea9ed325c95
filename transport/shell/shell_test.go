package shell

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The transport's contract tests cover this machine's sh with GNU timeout. These
// cover the driver's other ways of making a process group.
func TestDriverWithoutGNUTimeout(t *testing.T) {
	t.Parallel()
	for name, host := range map[string]struct{ shell, tools []string }{
		"bash with job control": {[]string{"bash", "--posix"}, []string{"sleep", "cat"}},
		"sh with setsid":        {[]string{"sh"}, []string{"sleep", "cat", "setsid"}},
		"busybox with setsid":   {[]string{"busybox", "sh"}, []string{"sleep", "cat", "setsid"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tools, program := t.TempDir(), find(t, host.shell[0])
			for _, tool := range host.tools {
				if err := os.Symlink(find(t, tool), filepath.Join(tools, tool)); err != nil {
					t.Fatal(err)
				}
			}
			process, err := Spawn("env", append([]string{"PATH=" + tools, program}, host.shell[1:]...)...)
			if err != nil {
				t.Fatal(err)
			}
			sh, err := Start(t.Context(), process, Sudo{}, false)
			if err != nil {
				t.Fatal(err)
			}
			defer sh.Stop()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var out bytes.Buffer
			job := Command{Script: "cat; sleep 300", Stdin: []byte("a\x00\xff'"), Backstop: 2 * time.Second, Stdout: &out, Stderr: io.Discard}
			if status, err := sh.Run(ctx, job); status != 137 || err != nil || !bytes.Equal(out.Bytes(), job.Stdin) {
				t.Errorf("got %q, status %d, %v; want the input, and the host's own kill", out.Bytes(), status, err)
			}
		})
	}
}

func TestTheFirstCommandRunsOnceWhateverTimeoutDoes(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]string{
		"as it is":         `exec ` + find(t, "timeout") + ` "$@"`,
		"keeps SIGINT off": `[ "$1" != -s ] || shift 2; shift; exec ` + find(t, "timeout") + ` 0 /bin/sh -c 'trap "" INT; exec "$@"' sh "$@"`,
		"makes no group":   `[ "$1" != -s ] || shift 2; shift; "$@"; exit`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tools := t.TempDir()
			if out, err := exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$2" && chmod +x "$2"`, "sh", program, tools+"/timeout").CombinedOutput(); err != nil {
				t.Fatal(err, string(out))
			}
			inEachShell(t, "PATH="+Quote(tools)+":$PATH; ", func(t *testing.T, sh *Shell) {
				t.Helper()
				defer sh.Stop()
				const script = `cat; read -r _ _ _ _ group _ </proc/self/stat; [ $group = $$ ] || [ $group = $PPID ] && echo " own group, $# operands"; exit 9`
				for range 2 {
					var out bytes.Buffer
					status, err := sh.Run(t.Context(), Command{Script: script, Stdin: []byte("in"), Stdout: &out, Stderr: io.Discard})
					if out.String() != "in own group, 0 operands\n" || status != 9 || err != nil {
						t.Errorf("got %q, status %d, %v", &out, status, err)
					}
				}
			})
		})
	}
}

// A process that the login started shares the shell's process group with brief jobs.
func TestEndingABriefJobSparesWhatTheLoginLeft(t *testing.T) {
	t.Parallel()
	inEachShell(t, "sleep 60 >/dev/null 2>&1 & export LEFT=$!; sleep 0.1; ", func(t *testing.T, sh *Shell) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var out bytes.Buffer
		const script = `sh -c 'trap "" TERM; echo $LEFT $$ $1; exec sleep 60' sh "${rr_brief:+$rr_group}" & wait`
		_, _ = sh.Run(ctx, Command{Script: script, Brief: true, Stdout: io.MultiWriter(&out, writerFunc(cancel)), Stderr: io.Discard})
		var left, child, group int
		if _, err := fmt.Sscan(out.String(), &left, &child, &group); err != nil {
			t.Fatalf("the job did not run as a subshell: %q", &out)
		}
		defer func() { _ = syscall.Kill(left, syscall.SIGKILL) }()
		lives := func(pid int) bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return err == nil && !bytes.Contains(stat, []byte(") Z "))
		}
		if !lives(left) || lives(child) {
			t.Errorf("the login's process lives: %v, and the job's: %v", lives(left), lives(child))
		}
	})
}

// The watcher repeats its signal, which on a loaded host may come just as the shell begins to clean up.
func TestASignalDoesNotCutTheCleanUpShort(t *testing.T) {
	t.Parallel()
	inEachShell(t, "", func(t *testing.T, sh *Shell) {
		t.Helper()
		leftover := filepath.Join(t.TempDir(), "leftover")
		if err := os.WriteFile(leftover, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		sh.RemoveOnExit(leftover)
		sh.send("trap 'kill -USR1 $$; rr_stop' EXIT")
		sh.Stop()
		if _, err := os.Stat(leftover); err == nil {
			t.Error("the shell ended without cleaning up")
		}
	})
}

func TestABriefJobReportsHoweverItEnds(t *testing.T) {
	t.Parallel()
	inEachShell(t, "", func(t *testing.T, sh *Shell) {
		t.Helper()
		defer sh.Stop()
		const self = "read -r self _ </proc/self/stat; "
		for _, c := range []struct{ script, want string }{
			{"cat; echo e >&2", `0 "in" "e\n"`},
			{"false", `1 "" ""`},
			{"{ exit 7; } >/dev/null 2>&1", `7 "" ""`},
			{"exit 213", `213 "" ""`},
			{self + "echo a; kill -KILL $self", `137 "a\n" ""`},
			{self + "kill -TERM $self", `143 "" ""`},
			{"sleep 1.3; echo late", `0 "late\n" ""`},
			{"if then 2>/dev/null", `2 "" "syntax"`},
			{"echo well", `0 "well\n" ""`},
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			var out, complaint bytes.Buffer
			status, err := sh.Run(ctx, Command{Script: c.script, Stdin: []byte("in"), Brief: true, Stdout: &out, Stderr: &complaint})
			cancel()
			said := complaint.String()
			if strings.Contains(strings.ToLower(said), "syntax") {
				said = "syntax"
			}
			if got := fmt.Sprintf("%d %q %q", status, &out, said); got != c.want || err != nil {
				t.Fatalf("%s: got %s, %v; want %s", c.script, got, err, c.want)
			}
		}
	})
}

func TestWhatAKilledBriefJobLeftCannotAnswerForTheNext(t *testing.T) {
	t.Parallel()
	inEachShell(t, "", func(t *testing.T, sh *Shell) {
		t.Helper()
		defer sh.Stop()
		status, err := sh.Run(t.Context(), Command{Script: "sleep 2 & kill -KILL $$", Backstop: time.Minute, Brief: true, Stdout: io.Discard, Stderr: io.Discard})
		if status != 137 || err != nil || sh.Usable() {
			t.Errorf("got %d, %v; the shell is used again: %v", status, err, sh.Usable())
		}
	})
}

func find(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return path
}

func TestStreamFindsItsMarkerWhereverReadsSplitIt(t *testing.T) {
	const marker = "MARK"
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"x", "\n", markerLead, markerLead + "M", markerLead + "MAR"}))
	for seed := range 500 {
		var output []byte
		for _, piece := range pieces.Example(seed) {
			output = append(output, piece...)
		}
		var got bytes.Buffer
		s := &stream{}
		found := s.expect(marker, &got)
		for chunk := range slices.Chunk(append(output, markerLead+marker+"7\nlate"...), 1+seed%9) {
			s.consume(chunk)
		}
		if len(found) != 1 || <-found != "7" || !bytes.Equal(got.Bytes(), output) {
			t.Fatalf("seed %d: passed on %q of %q", seed, got.Bytes(), output)
		}
	}
}

// inEachShell runs test in each shell that hosts have, started after the commands of login.
func inEachShell(t *testing.T, login string, test func(*testing.T, *Shell)) {
	t.Helper()
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip(err)
	}
	for _, program := range []string{"sh", "bash --posix", "busybox sh"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			find(t, strings.Fields(program)[0])
			process, err := Spawn("/bin/sh", "-c", login+"exec "+program)
			if err != nil {
				t.Fatal(err)
			}
			sh, err := Start(t.Context(), process, Sudo{}, false)
			if err != nil {
				t.Fatal(err)
			}
			test(t, sh)
		})
	}
}
