package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// costs are what the runs of one program took.
type costs struct {
	seconds, mebibytes series
	// processor is the time that the control machine spent.
	processor series
}

// measure runs a command that must succeed, and adds to its costs.
func (b *bench) measure(ctx context.Context, label string, cmd *exec.Cmd, into *costs) error {
	// The kernel would count this process's memory as a direct child's.
	peakFile := filepath.Join(b.folder, "peak")
	timed := exec.CommandContext(ctx, "/usr/bin/time", append([]string{"-f", "%M", "-o", peakFile}, cmd.Args...)...)
	var output bytes.Buffer
	timed.Env, timed.Dir, timed.Stdout = cmd.Env, b.folder, &output
	if cmd.Stdout != nil {
		timed.Stdout = io.MultiWriter(&output, cmd.Stdout)
	}
	timed.Stderr = timed.Stdout
	timed.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	timed.Cancel = func() error { return syscall.Kill(-timed.Process.Pid, syscall.SIGTERM) }
	timed.WaitDelay = time.Minute

	start := time.Now()
	err := timed.Run()
	seconds := time.Since(start).Seconds()
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w\n%s", label, err, output.Bytes()[max(0, output.Len()-4000):]))
	}
	peak, err := os.ReadFile(peakFile)
	if err != nil {
		return err
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(peak)), 64)
	if err != nil {
		return fmt.Errorf("the peak memory of %s: %w", label, err)
	}
	into.seconds, into.mebibytes = append(into.seconds, seconds), append(into.mebibytes, kibibytes/1024)
	cpu := timed.ProcessState.UserTime() + timed.ProcessState.SystemTime()
	into.processor = append(into.processor, cpu.Seconds())
	fmt.Fprintf(b.log, "  %-28s %7.2f s, %6.2f s of CPU, %4.0f MiB\n", label, seconds, cpu.Seconds(), kibibytes/1024)
	return nil
}

func (b *bench) path(name string) string { return filepath.Join(b.folder, name) }

func (b *bench) write(name, text string) error {
	return os.WriteFile(b.path(name), []byte(text), 0o644)
}

// rdmarunArgs gives each run a report folder of its own, so that none has a history to read.
func (b *bench) rdmarunArgs(args ...string) []string {
	return append(args, "--report-dir", "reports/"+strconv.FormatInt(time.Now().UnixNano(), 10))
}
