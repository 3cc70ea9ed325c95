package perftest

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed round.sh
var roundScript script.File

// duty is one host's part in an attempt.
type duty struct {
	*host
	serves, drives []*test
}

// launch runs the tests at once, and returns when nothing of them is left on the hosts.
func (r *runner) launch(ctx context.Context, tests []*test) {
	var duties []*duty
	byHost := map[*host]*duty{}
	dutyOf := func(h *host) *duty {
		if byHost[h] == nil {
			byHost[h] = &duty{host: h}
			duties = append(duties, byHost[h])
		}
		return byHost[h]
	}
	for _, t := range tests {
		server, client := dutyOf(t.serverHost), dutyOf(t.clientHost)
		server.serves, client.drives = append(server.serves, t), append(client.drives, t)
	}
	// The hosts enforce their own deadlines. This one is for a host that has stopped.
	bounded, cancel := context.WithTimeout(ctx, r.serverTimeout()+r.wait.answer)
	defer cancel()
	listening, stopListening := context.WithTimeout(bounded, r.wait.listen)
	defer stopListening()
	module.InParallel(duties, func(d *duty) {
		var commands sync.WaitGroup
		commands.Go(func() { r.runServers(bounded, d) })
		commands.Go(func() { r.runClients(bounded, d, listening.Done()) })
		commands.Wait()
		if ctx.Err() == nil {
			r.settle(ctx, d)
		}
	})
}

// serverTimeout outlasts the deadline of a client that starts as late as it may.
func (r *runner) serverTimeout() time.Duration { return r.wait.listen + r.timeout + r.wait.answer }

// run runs calls to the functions of round.sh, whose numbers are indexes into processes.
func (h *host) run(ctx context.Context, calls string, timeout time.Duration, processes []*process) {
	result, err := h.Run(ctx, transport.Command{
		Script:      script.SystemPath + script.Assign("root", h.Root) + answer.Writer + roundScript.Text() + calls + "wait\n",
		Environment: []string{"LC_ALL=C"}, Timeout: timeout, Brief: true, Stdout: streamTo(processes),
	})
	if err == nil {
		err = errors.New(module.ErrorOutput(result))
	}
	for _, p := range processes {
		p.finish(err)
	}
}

func (r *runner) runServers(ctx context.Context, d *duty) {
	if len(d.serves) == 0 {
		return
	}
	var calls strings.Builder
	fmt.Fprintf(&calls, "last_port=%d\nread_sockets\n", r.ports.last)
	servers, clients := make([]*process, len(d.serves)), make([]*process, len(d.serves))
	for i, t := range d.serves {
		kind := "tcp"
		if !t.settings.ListensOnTCP() {
			kind = "rdma_cm"
		}
		fmt.Fprintf(&calls, "serve %d %d %s %s\n", i, t.lowestPort, kind, transport.Quote(t.server.words...))
		servers[i], clients[i] = t.server, t.client
	}
	fmt.Fprintf(&calls, "await_servers %d\n", r.wait.socket/roundTick)

	// A server waits for ever for a client that is not coming.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for _, client := range clients {
			<-client.done
		}
		select {
		case <-ctx.Done():
		case <-time.After(r.wait.linger):
		}
	}()
	d.run(ctx, calls.String(), r.serverTimeout(), servers)
}

func (r *runner) runClients(ctx context.Context, d *duty, giveUp <-chan struct{}) {
	var calls strings.Builder
	var started []*test
	var processes []*process
	for _, t := range d.drives {
		select {
		case <-t.server.ready:
		case <-giveUp:
		}
		if t.started = module.IsClosed(t.server.ready) && t.server.listened; !t.started {
			t.client.finish(nil)
			continue
		}
		t.client.words = append(t.client.words, "-p", strconv.Itoa(t.server.port), t.addresses[0])
		fmt.Fprintf(&calls, "run %d %s &\n", len(processes), transport.Quote(t.client.words...))
		started, processes = append(started, t), append(processes, t.client)
	}
	if len(started) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		overdue := min(time.Duration(started[0].settings.Seconds+3)*time.Second, r.timeout*3/4)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(overdue):
				if d.markDialing(ctx, started, r.wait.answer) {
					cancel()
				}
			}
		}
	})
	d.run(ctx, calls.String(), r.timeout, processes)
	cancel()
	watcher.Wait()
}

// markDialing finds the overdue clients whose TCP connection a firewall drops,
// as they would otherwise look like a dead RDMA path. It reports whether no
// other client is left running.
func (h *host) markDialing(ctx context.Context, tests []*test, timeout time.Duration) bool {
	const synSent = "02"
	result, err := h.Run(ctx, transport.Command{
		Script: "cat -- " + transport.Quote(h.Root+"/proc/net/tcp", h.Root+"/proc/net/tcp6"), Timeout: timeout,
	})
	if err != nil {
		return false
	}
	dialed := map[string]bool{}
	for line := range strings.Lines(string(result.Stdout)) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == synSent {
			_, port, _ := strings.Cut(fields[2], ":")
			dialed[port] = true
		}
	}
	for _, t := range tests {
		t.dialing = t.dialing || !module.IsClosed(t.client.done) && dialed[fmt.Sprintf("%04X", t.server.port)]
	}
	return len(dialed) > 0 && !slices.ContainsFunc(tests, func(t *test) bool { return !t.dialing && !module.IsClosed(t.client.done) })
}

// settle follows up a host whose programs had to be ended. It waits until they
// are gone, lest they spoil the next round, and tells a lost host from a stalled test.
func (r *runner) settle(ctx context.Context, d *duty) {
	var cutShort []*process
	for _, t := range d.serves {
		cutShort = append(cutShort, t.server)
	}
	for _, t := range d.drives {
		cutShort = append(cutShort, t.client)
	}
	cutShort = slices.DeleteFunc(cutShort, func(p *process) bool { return p.err == nil })
	if len(cutShort) == 0 {
		return
	}
	var pids []string
	for _, p := range cutShort {
		if errors.Is(p.err, transport.ErrUnreachable) {
			d.Err = p.err
			return
		}
		if p.pid > 1 && !p.exited {
			pids = append(pids, strconv.Itoa(p.pid))
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silent := module.UnreachableError("it stopped answering during the test")
	watchdog := time.AfterFunc(r.wait.answer, func() { cancel(silent) })
	defer watchdog.Stop()
	_, err := d.Run(ctx, transport.Command{
		Script:  roundScript.Text() + "echo alive\nawait_exit " + strings.Join(pids, " "),
		Timeout: r.wait.exit, Stdout: signOfLife{watchdog},
	})
	switch {
	case err == nil:
	case errors.Is(context.Cause(ctx), silent):
		d.Err = silent
	case errors.Is(err, transport.ErrTimeout):
		d.stuck = true
		d.Warnings = append(d.Warnings, fmt.Sprintf("perftest (process %s) outlived SIGKILL by %v: look in dmesg for a hung driver", strings.Join(pids, " or "), r.wait.exit))
	default:
		d.Err = err
	}
}

// signOfLife stops a timer when anything is written to it.
type signOfLife struct{ timer *time.Timer }

func (s signOfLife) Write(data []byte) (int, error) {
	s.timer.Stop()
	return len(data), nil
}
