package perftest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/perftest"
)

// attempt runs the tests at once, unless a witness tells how they went.
func (r *runner) attempt(ctx context.Context, tests []*test) {
	for _, t := range tests {
		t.settings.IPv6Control = strings.Contains(t.addresses[0], ":")
		t.client = newProcess(append(t.clientHost.launcher(t.Client, t.settings), t.settings.Words(t.clientEnd)...))
		t.server = newProcess(append(t.serverHost.launcher(t.Server, t.settings), t.settings.Words(t.serverEnd)...))
		t.started, t.dialing, t.began = false, false, time.Now().UTC().Truncate(time.Millisecond)
	}
	witness := tests[0].clientHost.Witness
	if witness == nil {
		r.launch(ctx, tests)
		return
	}
	load, launched := loads(lists.Map(tests, func(t *test) perftest.Pair { return t.Pair }), ""), false
	traces := witness.Tests(lists.Map(tests, func(t *test) module.Test { return t.question(load) }), func() []module.Trace {
		launched = true
		r.launch(ctx, tests)
		return lists.Map(tests, func(t *test) module.Trace {
			return module.Trace{Client: t.client.trace(t.clientHost), Server: t.server.trace(t.serverHost), Started: t.started, Dialing: t.dialing, Began: t.began}
		})
	})
	if launched {
		return
	}
	for i, t := range tests {
		t.client.retrace(traces[i].Client, t.clientHost)
		t.server.retrace(traces[i].Server, t.serverHost)
		t.started, t.dialing, t.began = traces[i].Started, traces[i].Dialing, traces[i].Began
	}
}

// loads gives each host a digest of the tests that it runs at once, since a figure holds only beside those.
func loads(pairs []perftest.Pair, settings string) map[string]string {
	tests := map[string][]string{}
	for _, pair := range pairs {
		for _, host := range []string{pair.Client.Host, pair.Server.Host} {
			tests[host] = append(tests[host], pair.Client.ID()+" "+pair.Server.ID())
		}
	}
	digests := map[string]string{}
	for host, own := range tests {
		slices.Sort(own)
		digests[host] = fmt.Sprintf("%.4x", sha256.Sum256([]byte(settings+strings.Join(own, "\n"))))
	}
	return digests
}

func (t *test) question(load map[string]string) module.Test {
	rules := perftest.Rules{Settings: t.settings, ServiceLevel: &t.clientEnd.ServiceLevel, TrafficClass: &t.clientEnd.TrafficClass}
	return module.Test{
		Client: t.Client.ID(), Server: t.Server.ID(), Settings: rules.Key(), Load: load[t.Client.Host] + load[t.Server.Host],
		ClientWords: t.client.words, ServerWords: t.server.words, Address: t.addresses[0],
	}
}

func (p *process) trace(on *host) module.Program {
	told := module.Program{
		Words: p.words, Stdout: p.stdout.String(), Stderr: p.stderr.String(), PID: p.pid, Port: p.port,
		Unseen: p.unseen, CrowdedOut: p.crowdedOut, Cut: module.FailureOf(p.err), HostLost: module.FailureOf(on.Err),
	}
	if p.exited {
		told.Status = &p.status
	}
	if on.Err == nil {
		told.HostOut = on.whyOut()
	}
	return told
}

// retrace is the inverse of trace.
func (p *process) retrace(told module.Program, on *host) {
	p.words, p.pid, p.port, p.unseen, p.crowdedOut = told.Words, told.PID, told.Port, told.Unseen, told.CrowdedOut
	p.stdout.WriteString(told.Stdout)
	p.stderr.WriteString(told.Stderr)
	if p.exited = told.Status != nil; p.exited {
		p.status = *told.Status
	}
	p.finish(told.Cut.Err())
	if told.HostLost != nil {
		on.Err = told.HostLost
	}
	if told.HostOut != "" {
		on.Barred = told.HostOut
	}
}
