package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"rdmarun/internal/ansible/ansiblecfg"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
)

func TestMain(m *testing.M) {
	testscript.Main(unconfigured{m}, map[string]func(){"rdmarun": main})
}

// unconfigured keeps the user's own ansible.cfg and ANSIBLE_* from the tests.
type unconfigured struct{ *testing.M }

func (m unconfigured) Run() int {
	environment := ansiblecfg.Without(os.Environ())
	os.Clearenv()
	for _, variable := range environment {
		name, text, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, text) // it came from the environment, so it is valid there
	}
	return m.M.Run()
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("ANSIBLE_CONFIG", os.DevNull)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "simulate": simulate},
	})
}

// exits runs a program that must end with the given status: exits 3 rdmarun …
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	status := 0
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		status = failure.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// simulate starts hosts with one HDR card each, and sets $HOSTS to their
// inventory: simulate 4 slow=node02. They are not confined, so a script must not
// change them.
func simulate(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	options := sim.Options{Hosts: hardware.Alike(count, hardware.HDR()), Unconfined: true}
	options.Executable, err = simtest.Executable()
	ts.Check(err)
	for _, fault := range args[1:] {
		kind, at, _ := strings.Cut(fault, "=")
		options.Faults = append(options.Faults, hardware.Fault{Kind: hardware.FaultKind(kind), At: at})
	}
	cluster, err := sim.Start(options)
	ts.Check(err)
	ts.Defer(func() {
		if err := cluster.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	})
	ts.Setenv("HOSTS", cluster.Inventory())
}
