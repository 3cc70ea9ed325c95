package rdma_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/mellanox"
	"rdmarun/transport"
)

// longTask is a burn or an install that can be caught halfway.
type longTask struct{ name, arguments, call string }

func forLongTasks(t *testing.T, test func(*testing.T, *rig, longTask)) {
	t.Helper()
	for _, task := range []longTask{{firmware, "images: a.bin", "burn"}, {ofed, "src: a.tgz", "--force"}} {
		t.Run(task.name, func(t *testing.T) {
			r := newRig(t, mellanox.Setup{})
			r.image("a.bin", psid, newFirmware)
			r.bundle("a.tgz", mellanox.Bundle{Version: release, Distro: sim.Distro})
			must(t, r.vendor.Hold())
			test(t, r, task)
			r.called(task.call, 1)
			r.hasNothingStaged()
			r.steady(task.name, task.arguments)
		})
	}
}

// listener notes that a task has warned.
type listener struct {
	moduletest.Silent
	heard atomic.Value
}

func (l *listener) Warn(message string) { l.heard.Store(message) }

func (l *listener) has(words string) bool {
	message, _ := l.heard.Load().(string)
	return strings.Contains(message, words)
}

func listenedTo(host *module.Host) (*module.Host, *listener) {
	l := &listener{}
	host.Progress = l
	return host, l
}

func TestNextRunWaitsForWorkThatLostItsConnection(t *testing.T) {
	t.Parallel()
	forLongTasks(t, func(t *testing.T, r *rig, task longTask) {
		t.Helper()
		first := r.start(t.Context(), r.host(), task.name, task.arguments)
		eventually(t, "the work to begin", r.vendor.Holding)
		r.wire.setDown(true)
		if got := first().fails(t, "goes on"); !errors.Is(got.err, transport.ErrUnreachable) {
			t.Errorf("%v is not ErrUnreachable", got.err)
		}
		r.wire.setDown(false)
		if preview := r.check(task.name, task.arguments).warns(t, "is still"); !preview.Skipped {
			t.Errorf("check mode gave %+v", preview)
		}

		host, listener := listenedTo(r.host())
		second := r.start(t.Context(), host, task.name, task.arguments)
		eventually(t, "the second run to wait", func() bool { return listener.has("waiting") })
		must(t, r.vendor.Release())
		second().is(t, changed).warns(t, "another run's job finished")
	})
}

func TestNextRunReadsTheResultOfInterruptedWork(t *testing.T) {
	t.Parallel()
	forLongTasks(t, func(t *testing.T, r *rig, task longTask) {
		t.Helper()
		ctx, interrupt := context.WithCancel(t.Context())
		first := r.start(ctx, r.host(), task.name, task.arguments)
		eventually(t, "the work to begin", r.vendor.Holding)
		interrupt()
		if got := first().fails(t, "goes on"); !errors.Is(got.err, context.Canceled) {
			t.Errorf("%v is not context.Canceled", got.err)
		}
		must(t, r.vendor.Release())
		r.sh("flock " + workFolder + "/lock true")
		r.hasNothingStaged()
		r.run(task.name, task.arguments).is(t, changed).warns(t, "another run's job finished")
	})
}

func TestTaskRidesOutADroppedConnection(t *testing.T) {
	t.Parallel()
	forLongTasks(t, func(t *testing.T, r *rig, task longTask) {
		t.Helper()
		wait := r.start(t.Context(), r.host(), task.name, task.arguments)
		eventually(t, "the work to begin", r.vendor.Holding)
		r.wire.setDown(false)
		must(t, r.vendor.Release())
		wait().is(t, changed)
	})
}

func TestRunsAtOnceDoTheWorkOnce(t *testing.T) {
	t.Parallel()
	forLongTasks(t, func(t *testing.T, r *rig, task longTask) {
		t.Helper()
		var runs []func() outcome
		for range 4 {
			runs = append(runs, r.start(t.Context(), r.host(), task.name, task.arguments))
		}
		eventually(t, "the work to begin", r.vendor.Holding)
		must(t, r.vendor.Release())
		for _, wait := range runs {
			must(t, wait().err)
		}
	})
}

// killJob kills the session of the job on the simulated host, as a power cut would.
func (r *rig) killJob() {
	r.t.Helper()
	r.sh(`for p in /proc/[0-9]*; do
		case $(tr '\0' ' ' <$p/cmdline) in "sh ` + workFolder + `/jobs/"*/files/runner*) kill -s KILL -- "-${p#/proc/}" ;; esac
	done 2>/dev/null; :`)
}

func TestKilledBurnIsNeverAllWell(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	r.image("a.bin", psid, newFirmware)
	must(t, r.vendor.Hold())
	wait := r.start(t.Context(), r.host(), firmware, "images: a.bin")
	eventually(t, "the burn to begin", r.vendor.Holding)
	r.killJob()
	wait().fails(t, "the job was killed")
	eventually(t, "the card to be bricked", func() bool { return r.vendor.Cards()[0].Bricked })
	r.refused(firmware, "images: a.bin", "cannot query", "No valid image")
}

func TestKilledInstallIsDoneAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	r.bundle("a.tgz", mellanox.Bundle{Version: release, Distro: sim.Distro})
	must(t, r.vendor.Hold())
	ctx, interrupt := context.WithCancel(t.Context())
	wait := r.start(ctx, r.host(), ofed, "src: a.tgz")
	eventually(t, "the install to begin", r.vendor.Holding)
	interrupt()
	wait().fails(t)
	r.killJob()
	must(t, r.vendor.Release())
	r.run(ofed, "src: a.tgz").is(t, changed).warns(t, "another run's job failed", "killed")
	r.called("--force", 2)
	r.hasNothingStaged()
}
