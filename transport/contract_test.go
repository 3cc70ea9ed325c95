package transport_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"rdmarun/transport"
)

// subject is a connection that must keep the contract, and an empty folder on its host.
type subject struct {
	*testing.T
	conn *transport.Conn
	as   transport.Become
	dir  string
}

func testContract(t *testing.T, connect func(*testing.T) (*transport.Conn, transport.Become)) {
	t.Helper()
	for name, test := range map[string]func(subject){
		"streams and status stay apart":      keepsStreamsApart,
		"any bytes pass through":             passesAnyBytes,
		"values stay text":                   keepsValuesAsText,
		"commands hear SIGINT and SIGQUIT":   hearsSignals,
		"commands leave no state":            isolatesCommands,
		"a timeout ends the process group":   endsGroupOnTimeout,
		"cancelling ends the process group":  endsGroupOnCancel,
		"closing ends the process group":     endsGroupOnClose,
		"a brief script is ended too":        endsBriefScripts,
		"a daemon lives and is not heard":    toleratesDaemons,
		"endless output is cut":              boundsOutput,
		"commands run side by side":          runsConcurrently,
		"a file is sent once":                pushesOnce,
		"a batch lands, or leaves nothing":   pushesABatch,
		"steps go in order, up to a failure": takesStepsInOrder,
		"a failed push leaves the old file":  keepsOldFileOnFailure,
		"a cancelled push leaves nothing":    cleansUpCancelledPush,
		"a source that changes is refused":   refusesChangedSource,
		"hosts that fail alike say the same": namesNoRandomFile,
		"a file that keeps changing arrives": fetchesChangingFile,
		"a fetch is whole or does not occur": fetches,
	} {
		t.Run(name, func(t *testing.T) {
			s := subject{T: t}
			s.conn, s.as = connect(t)
			s.dir = strings.TrimSpace(s.output("mktemp -d"))
			t.Cleanup(func() {
				_, _ = s.conn.Run(context.Background(), transport.Command{Script: "rm -rf " + transport.Quote(s.dir), Become: s.as})
			})
			test(s)
		})
	}
}

func (s subject) run(command transport.Command) transport.Result {
	s.Helper()
	command.Become = s.as
	result, err := s.conn.Run(s.Context(), command)
	if err != nil {
		s.Fatalf("%s: %v", command.Script, err)
	}
	return result
}

func (s subject) output(script string) string {
	s.Helper()
	result := s.run(transport.Command{Script: script})
	if result.Status != 0 || len(result.Stderr) > 0 {
		s.Fatalf("%s: status %d: %s", script, result.Status, result.Stderr)
	}
	return string(result.Stdout)
}

func (s subject) expect(script, want string) {
	s.Helper()
	if got := s.output(script); got != want {
		s.Errorf("%s printed %q, want %q", script, got, want)
	}
}

func (s subject) lives(pid string) bool {
	const script = `kill -0 %[1]s 2>/dev/null && ! grep -qs ') Z ' /proc/%[1]s/stat`
	return s.run(transport.Command{Script: fmt.Sprintf(script, strings.TrimSpace(pid))}).Status == 0
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func fileSource(t *testing.T, content []byte) (*transport.Source, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "source")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := transport.FileSource(path)
	if err != nil {
		t.Fatal(err)
	}
	return source, path
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

const hostile = "-a 'b' \"c\" $(touch x) `d` {{ e }} \\n * \x1b[2J é\n"

func keepsStreamsApart(s subject) {
	for script, want := range map[string]string{
		"printf out; printf 'err\n\n' >&2; exit 3": `"out" "err\n\n" 3`,
		"cat; read line":        `"" "" 1`,
		"exec >&- 2>&-; exit 0": `"" "" 0`,
		"kill -KILL $$":         `"" "" 137`,
		"":                      `"" "" 0`,
	} {
		result := s.run(transport.Command{Script: script})
		if got := fmt.Sprintf("%q %q %d", result.Stdout, result.Stderr, result.Status); got != want {
			s.Errorf("%s gave %s, want %s", script, got, want)
		}
	}
}

func passesAnyBytes(s subject) {
	data := append(randomBytes(300<<10), "\\c%s\036"...)
	if got := s.run(transport.Command{Script: "cat", Stdin: data}); !bytes.Equal(got.Stdout, data) {
		s.Errorf("stdout has %d bytes that differ from the %d sent", len(got.Stdout), len(data))
	}
	if got := s.run(transport.Command{Script: "cat >&2", Stdin: data}); !bytes.Equal(got.Stderr, data) {
		s.Errorf("stderr has %d bytes that differ from the %d sent", len(got.Stderr), len(data))
	}
	if got := s.run(transport.Command{Script: "echo unread", Stdin: data}); string(got.Stdout) != "unread\n" {
		s.Errorf("a script that ignores its input printed %q", got.Stdout)
	}
}

func keepsValuesAsText(s subject) {
	s.expect(transport.Quote("printf", "%s|", hostile, "", "~", "a=b"), hostile+"||~|a=b|")
	if got := s.run(transport.Command{Script: `printf %s "$V"`, Environment: []string{"V=" + hostile}}); string(got.Stdout) != hostile {
		s.Errorf("the variable came back as %q", got.Stdout)
	}
	_, err := s.conn.Run(s.Context(), transport.Command{Environment: []string{"a;b=1"}})
	wantError(s.T, err, "name of an environment variable")
	_, err = s.conn.Run(s.Context(), transport.Command{Script: "echo a\x00b"})
	wantError(s.T, err, "NUL")
}

func hearsSignals(s subject) {
	s.expect("trap 'echo heard' INT QUIT; kill -s INT $$; kill -s QUIT $$", "heard\nheard\n")
}

func isolatesCommands(s subject) {
	const state = `pwd; umask; echo "$KEPT$RDMARUN_SCRIPT"`
	before := s.output(state)
	s.output("cd " + transport.Quote(s.dir) + "; umask 777; export KEPT=1")
	if got := s.run(transport.Command{Script: "echo 'unclosed"}); got.Status == 0 || len(got.Stderr) == 0 {
		s.Errorf("a syntax error gave %+v", got)
	}
	s.run(transport.Command{Script: "kill 0"})
	s.expect(state, before)
}

// stubborn prints the id of a grandchild that ignores SIGTERM.
const stubborn = `sh -c 'trap "" TERM; echo $$; exec sleep 300' & wait`

func endsGroupOnTimeout(s subject) {
	result, err := s.conn.Run(s.Context(), transport.Command{Script: stubborn, Timeout: 2 * time.Second, Become: s.as})
	if !errors.Is(err, transport.ErrTimeout) || len(result.Stdout) == 0 {
		s.Fatalf("got %q and %v, want the output so far and a timeout", result.Stdout, err)
	}
	if s.lives(string(result.Stdout)) {
		s.Error("the grandchild outlived the timeout")
	}
}

func (s subject) interruptStubborn(ctx context.Context, interrupt func()) (pid string, err error) {
	_, err = s.conn.Run(ctx, transport.Command{Script: stubborn, Become: s.as, Stdout: writerFunc(func(data []byte) {
		pid += string(data)
		interrupt()
	})})
	return pid, err
}

func endsGroupOnCancel(s subject) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	pid, err := s.interruptStubborn(ctx, cancel)
	if !errors.Is(err, context.Canceled) || s.lives(pid) {
		s.Errorf("got %v; the grandchild lives: %v", err, s.lives(pid))
	}
}

func endsGroupOnClose(s subject) {
	pid, err := s.interruptStubborn(s.Context(), s.conn.Close)
	if err == nil {
		s.Error("the command outlived its connection")
	}
	eventually(s.T, "the grandchild ends", func() bool { return !s.lives(pid) })
}

func endsBriefScripts(s subject) {
	const state = `pwd; umask; echo "$KEPT $#"`
	before := s.output(state)
	got := s.run(transport.Command{Script: "cd /tmp; umask 777; export KEPT=1; cat; echo e >&2; exit 3", Stdin: []byte("in"), Brief: true})
	if after := s.run(transport.Command{Script: state, Brief: true}); fmt.Sprintf("%s %s%d %s", got.Stdout, got.Stderr, got.Status, after.Stdout) != "in e\n3 "+before {
		s.Errorf("got %+v, and then the state %q", got, after.Stdout)
	}
	daemon := s.output("sleep 300 >/dev/null 2>&1 & echo $!")
	defer s.output("kill " + daemon)
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	var pid string
	_, err := s.conn.Run(ctx, transport.Command{Script: stubborn, Become: s.as, Brief: true, Stdout: writerFunc(func(data []byte) {
		pid += string(data)
		cancel()
	})})
	if !errors.Is(err, context.Canceled) || s.lives(pid) || !s.lives(daemon) {
		s.Errorf("got %v; the grandchild lives: %v, and an earlier daemon: %v", err, s.lives(pid), s.lives(daemon))
	}
}

func toleratesDaemons(s subject) {
	chatter := "trap '' PIPE; while :; do echo noise; echo noise >&2; sleep 0.02; done"
	started := s.run(transport.Command{Script: fmt.Sprintf("(sleep 0.2; %s) & echo $! >%s/pid", chatter, transport.Quote(s.dir))})
	pid := s.output("cat " + transport.Quote(s.dir+"/pid"))
	defer s.output("kill " + pid)
	s.expect("sleep 0.5; echo quiet", "quiet\n")
	_, _ = s.conn.Run(s.Context(), transport.Command{Script: "sleep 300", Timeout: time.Millisecond, Become: s.as})
	if started.Status != 0 || !s.lives(pid) {
		s.Error("the daemon was ended along with a later command")
	}
}

func boundsOutput(s subject) {
	if got := s.run(transport.Command{Script: "head -c 17000000 /dev/zero; exit 4"}); !got.Truncated || len(got.Stdout) != 16<<20 || got.Status != 4 {
		s.Errorf("kept %d bytes, truncated %v, status %d", len(got.Stdout), got.Truncated, got.Status)
	}
}

func runsConcurrently(s subject) {
	var group errgroup.Group
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		script := fmt.Sprintf("cd %s; touch %s; until [ -e %s ]; do sleep 0.02; done", transport.Quote(s.dir), names[0], names[1])
		group.Go(func() error {
			_, err := s.conn.Run(s.Context(), transport.Command{Script: script, Become: s.as, Timeout: time.Minute})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		s.Error(err)
	}
}

var pushSizes = []int{0, 1000, 20000, 3 << 20}

func pushesOnce(s subject) {
	for _, size := range pushSizes {
		content := randomBytes(size)
		source, _ := fileSource(s.T, content)
		push := transport.Push{Source: source, Path: s.dir + "/" + hostile, Become: s.as, Prepare: `chmod 640 "$staged"`}
		for _, want := range []bool{true, false} {
			if sent, err := s.conn.Push(s.Context(), push); sent != want || err != nil {
				s.Fatalf("%d bytes: sent %v, %v; want %v", size, sent, err, want)
			}
		}
		if s.output("cat "+transport.Quote(push.Path)) != string(content) {
			s.Errorf("%d bytes arrived changed", size)
		}
		s.expect(`find `+transport.Quote(s.dir)+` -type f -perm 640 -user "$(id -u)" -exec echo ours \; -o -type f -print`, "ours\n")
	}
}

func keepsOldFileOnFailure(s subject) {
	s.output("cd " + transport.Quote(s.dir) + "; echo old >file")
	for _, size := range pushSizes {
		push := transport.Push{Source: transport.BytesSource(randomBytes(size)), Become: s.as, Prepare: "echo invalid >&2; false"}
		for path, words := range map[string]string{"/file": "invalid", "": "it is a directory", "/no/file": "does not exist"} {
			push.Path = s.dir + path
			_, err := s.conn.Push(s.Context(), push)
			wantError(s.T, err, words)
		}
		s.expect("cd "+transport.Quote(s.dir)+"; ls -A; cat file", "file\nold\n")
	}
}

func cleansUpCancelledPush(s subject) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	push := transport.Push{Source: transport.BytesSource(randomBytes(16 << 20)), Path: s.dir + "/file", Become: s.as}
	push.Progress = func(sent, total int64) {
		if sent > total/4 {
			cancel()
		}
	}
	if _, err := s.conn.Push(ctx, push); !errors.Is(err, context.Canceled) {
		s.Errorf("got %v", err)
	}
	s.expect("ls -A "+transport.Quote(s.dir), "")
}

func refusesChangedSource(s subject) {
	for _, size := range pushSizes[1:] {
		source, path := fileSource(s.T, randomBytes(size))
		if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
			s.Fatal(err)
		}
		_, err := s.conn.Push(s.Context(), transport.Push{Source: source, Path: s.dir + "/file", Become: s.as})
		wantError(s.T, err, "changed on the control machine")
		s.expect("ls -A "+transport.Quote(s.dir), "")
	}
}

func fetches(s subject) {
	fetch := transport.Fetch{Path: s.dir + "/" + hostile, LocalPath: filepath.Join(s.TempDir(), "copy"), Become: s.as}
	wantError(s.T, s.conn.Fetch(s.Context(), fetch), "No such file")
	wantError(s.T, s.conn.Fetch(s.Context(), transport.Fetch{Path: "/dev/zero", LocalPath: fetch.LocalPath}), "not a regular file")
	if left, _ := os.ReadDir(filepath.Dir(fetch.LocalPath)); len(left) > 0 {
		s.Errorf("a failed fetch left %v", left)
	}
	for _, size := range append(pushSizes, 17<<20+1) {
		content := randomBytes(size)
		if _, err := s.conn.Push(s.Context(), transport.Push{Source: transport.BytesSource(content), Path: fetch.Path, Become: s.as}); err != nil {
			s.Fatal(err)
		}
		err := s.conn.Fetch(s.Context(), fetch)
		if got, _ := os.ReadFile(fetch.LocalPath); err != nil || !bytes.Equal(got, content) {
			s.Errorf("fetched %d of %d bytes: %v", len(got), size, err)
		}
	}
}

func namesNoRandomFile(s subject) {
	push := transport.Push{Source: transport.BytesSource(nil), Path: s.dir + "/file", Become: s.as, Prepare: `: <"$staged.missing"`}
	_, err := s.conn.Push(s.Context(), push)
	if wantError(s.T, err, s.dir+"/.rdmarun-….missing"); err != nil && strings.Contains(err.Error(), "/bin/sh") {
		s.Errorf("got %v", err)
	}
}

func fetchesChangingFile(s subject) {
	const fresh = "/proc/sys/kernel/random/uuid"
	if s.run(transport.Command{Script: "test -r " + fresh}).Status != 0 {
		s.Skip("the host has no " + fresh)
	}
	local := filepath.Join(s.TempDir(), "copy")
	err := s.conn.Fetch(s.Context(), transport.Fetch{Path: fresh, LocalPath: local, Become: s.as})
	if got, _ := os.ReadFile(local); err != nil || len(got) != 37 {
		s.Errorf("fetched %q: %v", got, err)
	}
	// This one opens, and then cannot be read.
	if err := s.conn.Fetch(s.Context(), transport.Fetch{Path: "/proc/self/mem", LocalPath: local, Become: s.as}); err == nil {
		s.Error("a failed read passed")
	}
}

func pushesABatch(s subject) {
	s.output("mkdir " + transport.Quote(s.dir+"/sub"))
	list := "cd " + transport.Quote(s.dir) + "; find . -mindepth 1 ! -name sub "
	for _, largest := range []int{9, 300 << 10} {
		var pushes []transport.Push
		var contents [][]byte
		for n := range 9 {
			contents = append(contents, randomBytes(largest>>(8-n)))
			pushes = append(pushes, transport.Push{
				Source: transport.BytesSource(contents[n]), Path: fmt.Sprint(s.dir, []string{"/", "/sub/"}[n%2], hostile, n), Become: s.as, Finish: []string{"chmod 640"},
			})
		}
		spoilt, path := fileSource(s.T, []byte("old"))
		writeFile(s.T, path, "new")
		for words, last := range map[string]transport.Push{
			"refused":                        {Source: transport.BytesSource(nil), Prepare: "echo refused >&2; false"},
			"changed on the control machine": {Source: spoilt},
		} {
			last.Path, last.Become = s.dir+"/last", s.as
			wantError(s.T, s.conn.PushAll(s.Context(), append(pushes[:9:9], last)), words)
			s.expect(list, "")
		}
		if err := s.conn.PushAll(s.Context(), pushes); err != nil {
			s.Fatal(err)
		}
		for n, push := range pushes {
			s.expect("cat "+transport.Quote(push.Path), string(contents[n]))
		}
		s.expect(list+`-type f -perm 640 -user "$(id -u)" -exec printf x \; -delete`, "xxxxxxxxx")
		s.expect(list, "")
	}
}

func takesStepsInOrder(s subject) {
	file := transport.Quote(s.dir + "/file")
	say := func(script string) transport.Step {
		return transport.Step{Command: &transport.Command{Script: script, Brief: true}}
	}
	put := func(size int, prepare string) transport.Step {
		source := transport.BytesSource(bytes.Repeat([]byte("x"), size))
		return transport.Step{Push: &transport.Push{Source: source, Path: s.dir + "/file", Differs: true, Prepare: prepare, BriefPrepare: true}}
	}
	size, never := say("echo $(($(wc -c <"+file+")))"), say("rm "+file)
	for want, steps := range map[string][]transport.Step{
		`"a" "b" 0;"" "" 0;"c" "" 3;`:                     {say("printf a; printf b >&2; v=1; exit"), say(`printf %s "$v"`), say("printf c; exit 3"), never},
		`"" "" 0;"2\n" "" 0;"" "" 0;"40000\n" "" 0;`:      {put(2, ""), size, put(40000, ""), size},
		`"" "" 0;"" "" 0;`:                                {put(1, ""), {Condition: "[ -s " + file + " ]"}, {Condition: "false", Command: never.Command}, never},
		`"" "" 0;`:                                        {put(1, ""), {Condition: "false", Push: put(40000, "").Push}, never},
		`"" "" 0;"" "" 0 sending ` + s.dir + "/file: no;": {put(1, ""), put(2, "echo no >&2; false"), never},
	} {
		s.output("touch " + file)
		outcomes, err := s.conn.RunAll(s.Context(), s.as, steps)
		got := ""
		for _, o := range outcomes {
			got += strings.TrimSuffix(fmt.Sprintf("%q %q %d %v", o.Stdout, o.Stderr, o.Status, o.Err), " <nil>") + ";"
		}
		if got != want || err != nil {
			s.Errorf("got %s, %v; want %s", got, err, want)
		}
		s.expect("ls -A "+transport.Quote(s.dir), "file\n")
	}
}
