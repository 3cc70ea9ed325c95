package network

import (
	"fmt"
	"strings"
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
)

const ipoib, roce = "rdma_ipoib", "rdma_roce"

type outcome struct {
	module.Result
	t   *testing.T
	err error
}

func run(t *testing.T, host *module.Host, name, arguments string) outcome {
	t.Helper()
	result, err := moduletest.Run(t, Modules().Find(name), host, arguments)
	return outcome{result, t, err}
}

// converge expects a change, and then none.
func converge(t *testing.T, host *module.Host, name, arguments string) outcome {
	t.Helper()
	first := run(t, host, name, arguments).changes(true)
	run(t, host, name, arguments).changes(false)
	return first
}

func (o outcome) changes(want bool) outcome {
	o.t.Helper()
	if o.err != nil || o.Changed != want {
		o.t.Fatalf("changed = %v, want %v; error: %v\n%+v", o.Changed, want, o.err, o.Diffs)
	}
	return o
}

func (o outcome) fails(phrases ...string) {
	o.t.Helper()
	contains(o.t, fmt.Sprint("error: ", o.err), phrases...)
}

func (o outcome) warns(phrases ...string) {
	o.t.Helper()
	contains(o.t, "warnings: "+strings.Join(o.Warnings, "\n"), phrases...)
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
