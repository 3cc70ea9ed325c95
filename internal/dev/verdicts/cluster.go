package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/perftest"
	"rdmarun/internal/sim/switches"
	"rdmarun/internal/text/answer"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/run"
	"rdmarun/tasks"
	"rdmarun/tasks/rdma/facts"
	"rdmarun/transport"
)

// cluster is the module.Witness that answers for simulated machines.
type cluster struct {
	studio   *studio
	names    []string
	machines map[string]*hardware.Machine
	drawn    map[string]*drawnHost
	// look is equal for clusters whose switches say the same before any traffic, and restless is set if their routes change.
	look     string
	restless bool

	mutex   sync.Mutex
	network hardware.Network
	// counted has each port's rises by counter.
	counted map[string]map[string]uint64
	// err is the benchmark's own, and must not pass for a host's.
	err error
}

func newCluster(s *studio, machines []*hardware.Machine) *cluster {
	c := &cluster{studio: s, machines: map[string]*hardware.Machine{}, drawn: map[string]*drawnHost{}, counted: map[string]map[string]uint64{}}
	for _, m := range machines {
		c.names, c.machines[m.Name], c.drawn[m.Name] = append(c.names, m.Name), m, s.host(m)
		c.look += string(c.drawn[m.Name].digest[:])
		for _, port := range m.Ports {
			if len(port.Trunk.Faulty) > 0 || port.TablesTruncated {
				c.look += fmt.Sprint(port.Serial, port.Trunk.Faulty, port.TablesTruncated)
			}
			c.restless = c.restless || port.RoutesChange
		}
	}
	s.switches.Show(machines, &c.network)
	return c
}

var modules = sync.OnceValue(tasks.Modules)

// validate does what rdmarun validate does. archives, if set, is the folder for a diagnostics archive.
func (c *cluster) validate(ctx context.Context, past history.Past, started time.Time, progress record.Progress, archives string) (*record.Record, error) {
	hosts, problems := inventory.Read(inventory.Origin{Sources: []string{strings.Join(c.names, ",") + ","}})
	dialer, err := transport.NewDialer(transport.Settings{})
	if err := errors.Join(problems.Err(), err); err != nil {
		return nil, err
	}
	defer dialer.Close()
	options := load.Options{ExtraVars: []string{fmt.Sprintf(`{"rdma_sysroot": %q}`, sysroot)}}
	options.Local = true // so that no name is looked up
	if archives != "" {
		options.Tags = []string{"all", "diagnostics"}
		options.ExtraVars = append(options.ExtraVars, fmt.Sprintf(`{"rdma_diagnostics_dest": %q, "rdma_diagnostics_always": true}`, archives))
	}
	plan, problems := load.Builtin("validate", load.Settings{Options: options, Inventory: hosts, Modules: modules(), Dialer: dialer})
	if plan == nil {
		return nil, problems.Err()
	}
	rec := &record.Record{Run: record.Run{ID: started.Format("2006-01-02T150405Z"), Kind: record.KindValidate, Version: "devel", Started: started}}
	run.Run(ctx, plan, rec, run.Options{Progress: progress, Past: past, Witness: c})
	past.Conclude(rec, started, false)
	return rec, errors.Join(c.err, ctx.Err())
}

// Answer runs only the scripts that a verdict rests on. No lock is contended, and no time passes.
func (c *cluster) Answer(q module.Question, _ func() (transport.Result, error)) (transport.Result, error) {
	const notFound = 127
	switch {
	case c.machines[q.Host].Unreachable:
		return transport.Result{Status: -1}, module.UnreachableError("connection refused")
	case q.Topic == "":
		return transport.Result{Status: notFound}, nil
	case q.Command.Script == "":
		return transport.Result{}, nil
	}
	output, err := c.run(q)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.err = errors.Join(c.err, err)
	if q.Topic == module.CountersTopic {
		output.Stdout = c.count(q.Host, answer.Parse(output.Stdout)).Format()
	}
	return transport.Result{Stdout: []byte(output.Stdout), Stderr: []byte(output.Stderr), Status: output.Status}, err
}

func (c *cluster) run(q module.Question) (sim.Output, error) {
	switch host := c.drawn[q.Host]; {
	case q.Topic == facts.Topic:
		return c.studio.inspect(host, q.Command.Script)
	case c.restless && strings.Contains(q.Command.Script, "dump_fts"):
		return host.runAnew(q.Command.Script)
	case strings.Contains(q.Command.Script, "ibqueryerrors"):
		counters := sha256.Sum256(fmt.Append(nil, c.network.Counters()))
		return host.run(q.Command.Script, c.look+string(counters[:]))
	case slices.Contains(switches.Programs(), q.Topic):
		return host.run(q.Command.Script, c.look)
	default:
		return host.run(q.Command.Script, "")
	}
}

// count adds the traffic so far to the counters of a host at rest.
func (c *cluster) count(host string, said answer.Answer) answer.Answer {
	for port := range said {
		lines := said.Lines(port)
		said[port] = lines
		for i, line := range lines {
			name, count, _ := strings.Cut(line, ": ")
			if rise := c.counted[host+"/"+port][name]; rise > 0 {
				start, _ := strconv.ParseUint(count, 10, 64)
				lines[i] = fmt.Sprint(name, ": ", start+rise)
			}
		}
	}
	return said
}

const controlPort = 18515

func (c *cluster) Tests(tests []module.Test, _ func() []module.Trace) []module.Trace {
	instance := func(port string, words []string) *perftest.Instance {
		return &perftest.Instance{Machine: c.machines[record.HostOf(port)], Words: words}
	}
	clients := lists.Map(tests, func(t module.Test) *perftest.Instance {
		return instance(t.Client, slices.Concat(t.ClientWords, []string{"-p", strconv.Itoa(controlPort), t.Address}))
	})
	servers := lists.Map(tests, func(t module.Test) *perftest.Instance { return instance(t.Server, t.ServerWords) })
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, rise := range perftest.Round(&c.network, clients, servers) {
		if c.counted[rise.Port.ID()] == nil {
			c.counted[rise.Port.ID()] = map[string]uint64{}
		}
		c.counted[rise.Port.ID()][path.Base(rise.Counter)] += rise.By
	}
	traces := make([]module.Trace, len(tests))
	for i := range tests {
		traces[i].Server, traces[i].Started = program(servers[i], context.Canceled), !servers[i].Early
		if traces[i].Server.Port = controlPort; traces[i].Started {
			traces[i].Client = program(clients[i], transport.ErrTimeout)
		}
	}
	return traces
}

// program tells how an instance ended. cut is how rdmarun ends one that would wait for ever.
func program(i *perftest.Instance, cut error) module.Program {
	p := module.Program{Words: i.Words, Stdout: i.Stdout, Stderr: i.Stderr, PID: 4000}
	if i.Exited {
		p.Status = new(min(len(i.Stderr), 1))
	} else {
		p.Cut = module.FailureOf(cut)
	}
	return p
}
