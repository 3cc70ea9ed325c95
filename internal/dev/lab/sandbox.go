package lab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

const systemPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// sandboxInit is how a sandbox's first process and its subshell appear in ps.
const sandboxInit = `sh -euc eval "$PREPARE" init`

type networkMode int

const (
	ownNetwork networkMode = iota
	machineNetwork
)

// sandbox is a set of namespaces. Its first process waits on a pipe from this
// one, so the kernel ends everything inside when this process ends.
type sandbox struct {
	first    *exec.Cmd
	lifeline io.Closer
}

// newSandbox makes the namespaces and runs prepare in their first process.
func newSandbox(network networkMode, prepare string) (*sandbox, error) {
	// While it waits for the subshell, sh also reaps orphans.
	const wait = "\necho ready; exec >/dev/null 2>&1; (read -r _) || true"
	first := exec.Command("sh", "-euc", `eval "$PREPARE"`, "init")
	first.Env = []string{systemPath, "PREPARE=" + prepare + wait}
	first.Dir = "/"
	first.SysProcAttr = newNamespaces(network)
	lifeline, err := first.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := first.StdoutPipe()
	if err != nil {
		return nil, err
	}
	first.Stderr = first.Stdout
	if err := first.Start(); err != nil {
		return nil, fmt.Errorf("%w: cannot make namespaces: %w", ErrUnavailable, err)
	}
	s := &sandbox{first: first, lifeline: lifeline}
	if said, _ := io.ReadAll(output); !bytes.HasSuffix(said, []byte("ready\n")) {
		s.close()
		return nil, fmt.Errorf("prepare namespaces: %s", bytes.TrimSpace(said))
	}
	return s, nil
}

func (s *sandbox) pid() string { return strconv.Itoa(s.first.Process.Pid) }

// command prepares a program to run inside, in a clean environment.
func (s *sandbox) command(ctx context.Context, words ...string) *exec.Cmd {
	enter := []string{"--target", s.pid(), "--mount", "--uts", "--ipc", "--net", "--pid", "--"}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, words...)...)
	cmd.Env = []string{systemPath, "HOME=/root"}
	cmd.WaitDelay = time.Minute
	return cmd
}

// run passes the script in the environment, so that a search of the process
// list does not find the script that is searching.
func (s *sandbox) run(ctx context.Context, script string) (string, error) {
	cmd := s.command(ctx, "sh", "-ec", `eval "$LAB_SCRIPT"`)
	cmd.Env = append(cmd.Env, "LAB_SCRIPT="+script)
	return capture(cmd)
}

func (s *sandbox) kill() { _ = s.first.Process.Kill() }

// close returns when every process inside has ended.
func (s *sandbox) close() {
	s.kill()
	_ = s.lifeline.Close()
	_ = s.first.Wait()
}

func capture(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return string(stdout), err
}
