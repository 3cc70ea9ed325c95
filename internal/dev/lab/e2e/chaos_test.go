//go:build lab

package e2e_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
)

func setting(t *testing.T, variable string, fallback uint64) uint64 {
	t.Helper()
	if os.Getenv(variable) == "" {
		return fallback
	}
	number, err := strconv.ParseUint(os.Getenv(variable), 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return number
}

func seeded(t *testing.T) *rand.Rand {
	t.Helper()
	seed := setting(t, "CHAOS_SEED", 1)
	t.Logf("CHAOS_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// TestChaosInTestRounds has the same simulated hosts withstand one fault after another, each at some moment of a test.
func TestChaosInTestRounds(t *testing.T) {
	t.Parallel()
	random, s := seeded(t), simulate(t)
	for round := range setting(t, "CHAOS_RUNS", 30) / 5 {
		fault, delay := roundFaults[random.IntN(len(roundFaults))], time.Duration(random.IntN(1500))*time.Millisecond
		if !t.Run(fmt.Sprint(round, " ", fault.name, " after ", delay), func(t *testing.T) { s.withstand(t, fault, delay) }) {
			return
		}
	}
}

// TestChaos mixes faults over many runs on the same hosts. The seed fixes the
// faults and the bytes at which they strike, but not how the hosts interleave.
func TestChaos(t *testing.T) {
	t.Parallel()
	random := seeded(t)
	w := newWorld(t, bundleSize, lab.HostSpec{}, lab.HostSpec{Setup: requireTTY},
		lab.HostSpec{SSHDConfig: "MaxSessions 2\nSubsystem sftp /bin/false", Setup: "ln -sf bash /bin/sh"})
	for round := range setting(t, "CHAOS_RUNS", 30) {
		if !t.Run(strconv.FormatUint(round, 10), func(t *testing.T) { chaoticRun(t, w, random) }) {
			return
		}
		w.advance(t)
	}
}

// holdAnywhere holds a host in its command, or at some byte between the handshake and the push's end.
func holdAnywhere(t *testing.T, host *lab.Host, random *rand.Rand) (held func() bool) {
	t.Helper()
	if random.IntN(4) == 0 {
		t.Logf("%s is held in its command", host.Name)
		return holdInCommand(t, host)
	}
	const first = 1000.0
	at := int(first * math.Pow(bundleSize/first, random.Float64()))
	t.Logf("%s is held at byte %d", host.Name, at)
	host.FreezeAfter(at)
	return host.Frozen
}

func chaoticRun(t *testing.T, w *world, random *rand.Rand) {
	t.Helper()
	w.user = []string{"root", lab.SudoUser}[random.IntN(2)]
	signal := []syscall.Signal{0, 0, 0, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL}[random.IntN(7)]
	faults, holds := map[*lab.Host]hostFault{}, map[*lab.Host]func() bool{}
	var args []string
	var crashed []*lab.Host
	for _, i := range random.Perm(len(w.Hosts))[:1+random.IntN(2)] {
		host, fault := w.Hosts[i], hostFaults[random.IntN(len(hostFaults))]
		faults[host], holds[host] = fault, holdAnywhere(t, host, random)
		t.Logf("%s is to be struck: %s", host.Name, fault.name)
		if args = append(args, fault.arguments()...); fault.name == rebooted.name {
			crashed = append(crashed, host)
		}
	}
	t.Logf("the login is %s, and the last fault comes with signal %d", w.user, signal)

	// A held host keeps the run from ending, so every fault strikes.
	r := w.prepare(t, args...).start(t)
	for len(holds) > 0 {
		var host *lab.Host
		r.await(t, "a host to be held", func() bool {
			at := slices.IndexFunc(w.Hosts, func(h *lab.Host) bool { return holds[h] != nil && holds[h]() })
			host = w.Hosts[max(at, 0)]
			return at >= 0
		})
		if delete(holds, host); len(holds) == 0 && signal != 0 {
			r.signal(t, signal)
		}
		faults[host].strike(t, host)
	}
	if status := r.wait(t); signal != syscall.SIGKILL {
		report := r.finish(t, status)
		wantEqual(t, "the exit status", statusDue(report, signal), status)
		for i, host := range w.Hosts {
			got := report.Hosts[i].Status
			if (got == failed || got == unreachable) && got != faults[host].status {
				t.Errorf("%s is %s, after the fault %q: %s", host.Name, got, faults[host].name, report.Hosts[i].Error)
			}
		}
		w.wantTruth(t, report)
	}
	w.wantRecovery(t, crashed...)
}

func statusDue(report *record.Record, signal syscall.Signal) int {
	switch {
	case signal != 0:
		return 128 + int(signal)
	case report.AnyHost(failed):
		return exitStatuses[failed]
	case report.AnyHost(unreachable):
		return exitStatuses[unreachable]
	}
	return 0
}
