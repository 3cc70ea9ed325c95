// Package lab starts real hosts for tests: OpenSSH servers in namespaces, and
// Soft-RoCE guests under QEMU. It needs Linux and root. Hosts live in
// namespaces that end with the calling process, however it ends, and are
// reached through ports on the loopback address.
package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
)

// ErrUnavailable marks a machine that lacks something the lab needs.
var ErrUnavailable = errors.New("the lab cannot run here")

// Require ends a test if err is set. A missing prerequisite skips it, except
// under CI=true, where a skipped test would pass unnoticed.
func Require(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, ErrUnavailable) && os.Getenv("CI") != "true" {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// Eventually polls until done, and fails the test if that takes longer than limit.
func Eventually(tb testing.TB, limit time.Duration, awaited string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited %v for %s", limit, awaited)
		}
	}
}

func checkMachine(programs ...string) error {
	if runtime.GOOS != "linux" {
		return fmt.Errorf("%w: it needs Linux", ErrUnavailable)
	}
	if os.Geteuid() != 0 {
		return fmt.Errorf("%w: it needs root, to make namespaces", ErrUnavailable)
	}
	for _, program := range append(programs, "ip", "nsenter") {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w: %s is missing (.ci/packages installs it)", ErrUnavailable, program)
		}
	}
	return nil
}
