// Package simtest starts simulated clusters in tests.
package simtest

import (
	"errors"
	"os"
	"testing"

	"rdmarun/internal/sim"
)

// Start returns a cluster that ends with the test. Where hosts cannot be
// confined it skips the test, or fails it if CI is "true".
func Start(t *testing.T, options sim.Options) *sim.Cluster {
	t.Helper()
	var err error
	if options.Executable, err = Executable(); err != nil {
		t.Fatal(err)
	}
	cluster, err := sim.Start(options)
	if _, forbidden := errors.AsType[*sim.ForbiddenError](err); forbidden && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Errorf("closing the cluster: %v", err)
		}
	})
	return cluster
}

// Run returns the output of a script, which must succeed.
func Run(t *testing.T, host *sim.Host, script string) string {
	t.Helper()
	output, err := host.Run(script)
	if err != nil || output.Status != 0 {
		t.Fatalf("%s: %s\nstatus %d, error %v\n%s%s", host.Name(), script, output.Status, err, output.Stdout, output.Stderr)
	}
	return output.Stdout
}
