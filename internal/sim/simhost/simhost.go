// Package simhost runs modules on a simulated host, for tests of those that write below /etc.
package simhost

import (
	"path"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/transport"
)

// Root is the host's rdma_sysroot, which starts empty.
const Root = "/srv/root"

// Host is a simulated host without cards.
type Host struct {
	*module.Host
	t         *testing.T
	simulated *sim.Host
}

// New returns a host that has these scripts, by name, ahead of its own programs.
// They have $root set.
func New(t *testing.T, programs map[string]string) Host {
	t.Helper()
	cluster := simtest.Start(t, sim.Options{Hosts: hardware.Alike(1)})
	simulated := cluster.Hosts()[0]
	h := Host{t: t, simulated: simulated, Host: moduletest.HostAt(t, simulated.Name(), cluster.Target(simulated))}
	h.Variables = moduletest.Variables(value.NewDict("rdma_sysroot", Root))
	h.Environment = []string{"PATH=/srv/bin:/usr/local/bin:/usr/bin:/bin"}
	for name, body := range programs {
		h.Write("/srv/bin/"+name, "#!/bin/sh\nroot="+Root+"\nprintf '%s\\n' \"${0##*/} $*\" >>/srv/calls\n"+body+"\n")
	}
	h.Sh("mkdir -p $root /srv/bin; chmod -R 755 /srv/bin; : >/srv/calls")
	return h
}

// Sh returns the output of a script, which has $root set and must succeed.
func (h Host) Sh(script string) string {
	h.t.Helper()
	return simtest.Run(h.t, h.simulated, "set -e; root="+Root+"\n"+script)
}

// Write makes a file and its folders.
func (h Host) Write(name, text string) {
	h.t.Helper()
	h.Sh(transport.Quote("mkdir", "-p", path.Dir(name)) + "; " + transport.Quote("printf", "%s", text) + " >" + transport.Quote(name))
}

// Prints fails the test unless a script prints want.
func (h Host) Prints(script, want string) {
	h.t.Helper()
	if got := h.Sh(script); got != want {
		h.t.Errorf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

const everything = `find /etc /srv /usr/local /run ! -path /srv/calls -printf '%p %m %l\n' -type f -exec cksum {} + 2>/dev/null | sort`

// Converges holds a task to what every module promises: check mode foresees the
// change and makes none, a real run makes it, and a second run makes no more.
// It returns the real run's result.
func (h Host) Converges(mod *module.Module, arguments string) module.Result {
	h.t.Helper()
	before := h.Sh(everything)
	h.CheckMode, h.DiffMode = true, true
	foreseen, err := moduletest.Run(h.t, mod, h.Host, arguments)
	h.CheckMode = false
	if err != nil || !foreseen.Changed || len(foreseen.Diffs) == 0 {
		h.t.Fatalf("%s in check mode: changed is %v, with %d diffs and the error %v", arguments, foreseen.Changed, len(foreseen.Diffs), err)
	}
	h.Prints(everything, before)
	result, err := moduletest.Run(h.t, mod, h.Host, arguments)
	if err != nil || !result.Changed {
		h.t.Fatalf("%s: changed is %v, with the error %v", arguments, result.Changed, err)
	}
	h.Keeps(mod, arguments)
	return result
}

// Keeps fails the test unless a task succeeds and changes nothing. It returns the warnings.
func (h Host) Keeps(mod *module.Module, arguments string) string {
	h.t.Helper()
	before := h.Sh(everything)
	result, err := moduletest.Run(h.t, mod, h.Host, arguments)
	if err != nil || result.Changed {
		h.t.Errorf("%s: changed is %v, with the error %v and the diffs %q", arguments, result.Changed, err, result.Diffs)
	}
	h.Prints(everything, before)
	return strings.Join(result.Warnings, "\n")
}

// Warns is Keeps for a task that must give a warning with these words.
func (h Host) Warns(mod *module.Module, arguments, words string) {
	h.t.Helper()
	if warnings := h.Keeps(mod, arguments); !strings.Contains(warnings, words) {
		h.t.Errorf("%s: warned %q, want %q", arguments, warnings, words)
	}
}

// Fails fails the test unless a task gives an error with these words.
func (h Host) Fails(mod *module.Module, arguments, words string) {
	h.t.Helper()
	if _, err := moduletest.Run(h.t, mod, h.Host, arguments); err == nil || !strings.Contains(err.Error(), words) {
		h.t.Errorf("%s: got the error %v, want %q", arguments, err, words)
	}
}
