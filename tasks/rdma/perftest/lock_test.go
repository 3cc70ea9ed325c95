package perftest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/traffic"
)

// warnings calls a function with each.
type warnings struct {
	moduletest.Silent
	heard func(string)
}

func (w warnings) Warn(message string) { w.heard(message) }

func TestARunWaitsForAnotherOrLeavesItsHostsOut(t *testing.T) {
	t.Parallel()
	fixtures := roceHosts(t, 3)
	other := module.Fleet{Known: &record.Record{Run: record.Run{ID: "the other run"}}}
	release := sync.OnceFunc(traffic.Lock(t.Context(), other, []*traffic.Guard{{On: fixtures[2].Host, Root: fixtures[2].root}}, 0))
	defer release()

	result := runPerftest(t, fixtures, "{duration: 1, lock_wait: 0}")
	expect(t, result.Update, "untested n3; short")
	contains(t, result.Update.Untested, "another run is measuring on it: ")

	var waited string
	progress := warnings{heard: func(message string) {
		waited = message
		release()
	}}
	result = task{arguments: "duration: 1", fleet: module.Fleet{Progress: progress}}.run(t.Context(), t, hostsOf(fixtures))
	expect(t, result.Update, "")
	contains(t, waited, "the other run")
}

func TestAForeignPerftestIsNoticed(t *testing.T) {
	t.Parallel()
	fixtures := roceHosts(t, 3)
	for _, f := range fixtures[1:] {
		f.write("proc/77", "comm", "ib_send_bw", "cmdline", "ib_send_bw\x00-p\x009000")
	}
	fixtures[1].write("proc/net", "tcp", fmt.Sprintf("0: 00000000:%04X 00000000:0000 0A", 9000))
	result := runPerftest(t, fixtures, "{duration: 1, lock_wait: 0}")
	expect(t, result.Update, "untested n3; short")
	contains(t, result.Update.Untested, "process 77, ib_send_bw -p 9000")
	contains(t, result.Hosts[1].Result.Warnings, "waits for a client")
	if slices.ContainsFunc(result.Update.Tests, func(test record.Test) bool { return strings.Contains(test.Client+test.Server, "n3/") }) {
		t.Errorf("n3 was measured: %v", result.Update.Tests)
	}
}
