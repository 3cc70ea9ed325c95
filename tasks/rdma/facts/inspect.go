package facts

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysfs"
	"rdmarun/transport"
)

var (
	//go:embed ask.sh
	askScript script.File
	//go:embed facts.sh
	factsScript script.File
)

// readers are the modules that can share one reading of a host, if they follow each other in this order. None
// but the last does anything that could change a port.
var readers = []string{Name, "rdma_topology", "rdma_check", "rdma_perftest"}

// sharedFor ends the use of a reading, however few tasks have run since.
const sharedFor = time.Minute

// reading is the answer of facts.sh, and the module that last used it.
type reading struct {
	output, reader string
	taken          time.Time
}

// Inspect reads a host's ports. In the same round trip it runs more, which may
// use the functions of ask.sh, and returns the whole answer.
func Inspect(ctx context.Context, host *module.Host, more string) (*rdma.Host, answer.Answer, error) {
	return InspectFor(ctx, module.Fleet{}, "", host, more)
}

// InspectFor is Inspect for one of the readers.
func InspectFor(ctx context.Context, fleet module.Fleet, reader string, host *module.Host, more string) (*rdma.Host, answer.Answer, error) {
	root, err := host.Sysroot()
	if err != nil {
		return nil, nil, err
	}
	functions := script.SystemPath + answer.Writer + sysfs.Functions.Text() + sysfs.NVSwitches.Text() + askScript.With("root", root)
	read := factsScript.With("tools", strings.Join(tool.Tools(), " "), "counters", strings.Join(rdma.StandingCounters(), " "))
	whole, more := read+"wait\nsay "+endOfFacts+"\n", more+"wait\nsay end\n"
	run := func(text string) (transport.Result, error) {
		return runWithin(ctx, *host, Timeout, functions+"{\n"+text+"} 2>/dev/null")
	}
	kept, _ := module.Once(host.Memo, fmt.Sprintf("%q", []string{host.Name, root, host.Become.User, strings.Join(host.Environment, " ")}), func() (*atomic.Pointer[reading], error) {
		return new(atomic.Pointer[reading]), nil
	})
	// A witness hears the whole answer, wherever its first part came from.
	result, err := host.Observe(module.Question{Topic: Topic, Command: transport.Command{Script: functions + whole + more}}, func() (result transport.Result, err error) {
		last := kept.Swap(nil)
		if last.serves(fleet, reader) {
			said := answer.Parse(last.output).Under("kept/")
			result, err = run(script.Assign("found", said.Text("found"), "roce", said.Text("roce"), "nvswitches", said.Text("nvswitches")) + more)
			result.Stdout = append([]byte(last.output), result.Stdout...)
		} else {
			result, err = run(Gathered(whole + more))
			output, _, ended := bytes.Cut(result.Stdout, []byte(answer.Answer{endOfFacts: {""}}.Format()))
			if last = (&reading{output: string(output), taken: time.Now()}); !ended {
				return result, err
			}
		}
		if slices.Contains(readers[:len(readers)-1], reader) {
			kept.Store(&reading{last.output, reader, last.taken})
		}
		return result, err
	})
	output, err := module.OutputOf("reading the RDMA devices", result, err)
	if err != nil {
		return nil, nil, err
	}
	said := answer.Parse(output)
	for _, lines := range said {
		for i := range lines {
			// A part that is kept would otherwise keep the whole output.
			lines[i] = strings.Clone(strings.TrimSpace(lines[i]))
		}
	}
	found, err := rdma.ParseHost(host.Name, said)
	return found, said, err
}

// runWithin runs a script without a witness. The limit starts after the login, since hosts wait for their turn to connect.
func runWithin(ctx context.Context, host module.Host, limit time.Duration, text string) (transport.Result, error) {
	if err := host.Conn.Connect(ctx, host.Become); err != nil {
		return transport.Result{Status: -1}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w after %v", transport.ErrTimeout, limit))
	defer cancel()
	host.Witness = nil
	return host.Run(ctx, transport.Command{Script: text, Brief: true, Environment: []string{"LC_ALL=C"}})
}

// Gathered is for a script that makes many small writes, each of which would be a packet.
func Gathered(text string) string { return "{\n" + text + "wait\n} | dd ibs=65536 obs=65536\n" }

const endOfFacts = "end_of_facts"

// serves reports whether the run's latest task was the reading's own. r may be nil.
func (r *reading) serves(fleet module.Fleet, reader string) bool {
	if r == nil || fleet.Known == nil || time.Since(r.taken) > sharedFor || slices.Index(readers, reader) <= slices.Index(readers, r.reader) {
		return false
	}
	tasks := fleet.Known.Tasks
	return len(tasks) > 0 && tasks[len(tasks)-1].Module == r.reader
}
