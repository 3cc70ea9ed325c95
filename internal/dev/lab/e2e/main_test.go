//go:build lab

// Package e2e_test runs the rdmarun binary against the lab's hosts and guests.
package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
)

// patience bounds waits that only a hang would outlast.
const patience = 8 * time.Minute

// binary is set once, before any test runs.
var binary string

func TestMain(m *testing.M) {
	// Signals that are ignored here, as in a background job, would be in rdmarun too.
	for _, number := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
	status, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func buildAndRun(m *testing.M) (int, error) {
	folder, err := os.MkdirTemp("", "rdmarun-e2e-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "rdmarun")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "rdmarun/cmd/rdmarun")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return 1, fmt.Errorf("build rdmarun: %w\n%s", err, output)
	}
	defer closeGuests()
	return m.Run(), nil
}

// run is one rdmarun process.
type run struct {
	cmd           *exec.Cmd
	output        bytes.Buffer
	reports, temp string
	ended         chan struct{}
}

// start runs rdmarun on the cluster. Its output is shown if the test fails.
func start(t *testing.T, c *lab.Cluster, args ...string) *run {
	t.Helper()
	return prepare(t, c, args...).start(t)
}

// prepare returns a run whose command may still be adjusted.
func prepare(t *testing.T, c *lab.Cluster, args ...string) *run {
	t.Helper()
	return newRun(t, c.Command(binary, append(args, "-i", c.Inventory)...), t.TempDir())
}

func launch(t *testing.T, cmd *exec.Cmd, reports string) *run {
	t.Helper()
	return newRun(t, cmd, reports).start(t)
}

func newRun(t *testing.T, cmd *exec.Cmd, reports string) *run {
	t.Helper()
	r := &run{cmd: cmd, reports: reports, temp: t.TempDir(), ended: make(chan struct{})}
	r.cmd.Args = append(r.cmd.Args, "--report-dir", reports)
	r.cmd.Env = append(r.cmd.Env, "TMPDIR="+r.temp)
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	return r
}

func (r *run) start(t *testing.T) *run {
	t.Helper()
	lab.Require(t, r.cmd.Start())
	go func() {
		_ = r.cmd.Wait()
		close(r.ended)
	}()
	t.Cleanup(func() {
		// SIGQUIT makes a hung run print its stacks.
		_ = r.cmd.Process.Signal(syscall.SIGQUIT)
		<-r.ended
		if t.Failed() || testing.Verbose() {
			t.Logf("rdmarun %q:\n%s", r.cmd.Args[1:], &r.output)
		}
	})
	return r
}

// await waits for something that should happen while rdmarun runs.
func (r *run) await(t *testing.T, awaited string, done func() bool) {
	t.Helper()
	lab.Eventually(t, patience, awaited, func() bool {
		select {
		case <-r.ended:
			t.Fatalf("rdmarun ended while waiting for %s", awaited)
		default:
		}
		return done()
	})
}

func (r *run) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	lab.Require(t, r.cmd.Process.Signal(signal))
}

// wait returns the exit status.
func (r *run) wait(t *testing.T) int {
	t.Helper()
	select {
	case <-r.ended:
	case <-time.After(patience):
		t.Fatalf("rdmarun still runs after %v", patience)
	}
	return r.cmd.ProcessState.ExitCode()
}

// finish waits for the exit status and returns the report.
func (r *run) finish(t *testing.T, wantStatus int) *record.Record {
	t.Helper()
	if got := r.wait(t); got != wantStatus {
		t.Errorf("exit status %d, want %d", got, wantStatus)
	}
	if left, err := os.ReadDir(r.temp); err != nil || len(left) > 0 {
		t.Errorf("temporary files on the control machine: %v, %v", left, err)
	}
	if page, err := os.ReadFile(filepath.Join(r.reports, "latest", "report.html")); !bytes.Contains(page, []byte("</html>")) {
		t.Errorf("report.html is not whole: %v", err)
	}
	text, err := os.ReadFile(filepath.Join(r.reports, "latest", "report.json"))
	lab.Require(t, err)
	var report record.Record
	lab.Require(t, json.Unmarshal(text, &report))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("report.json:\n%s", text)
		}
	})
	return &report
}

// writeFile puts a playbook or one of its files in folder.
func writeFile(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	lab.Require(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func playbook(t *testing.T, text string) string {
	t.Helper()
	return writeFile(t, t.TempDir(), "site.yaml", text)
}

func wantHosts(t *testing.T, report *record.Record, want ...record.HostStatus) {
	t.Helper()
	var got []record.HostStatus
	for _, host := range report.Hosts {
		got = append(got, host.Status)
	}
	wantEqual(t, "the hosts' statuses", want, got)
}

func wantEqual[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// changedTasks names the tasks that changed a host.
func changedTasks(report *record.Record, host string) (names []string) {
	for _, task := range report.Tasks {
		for _, result := range task.Results {
			if result.Host == host && result.Status == record.TaskChanged {
				names = append(names, task.Name)
			}
		}
	}
	return names
}
