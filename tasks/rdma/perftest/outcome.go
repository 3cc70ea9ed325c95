package perftest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/transport"
)

var errNoPartition = errors.New("the ports have no partition in common of which either is a full member")

// notStarted is the outcome of a test that could not be set up. Ports that cannot reach each other have failed it.
func notStarted(pair perftest.Pair, err error) perftest.Measurement {
	o := perftest.Measurement{Pair: pair, Error: err.Error(), Void: true, Cause: tool.Cause{Fix: "Fix what the message names, or change the test's settings."}}
	if errors.Is(err, errNoPartition) {
		o.Void, o.Cause = false, tool.Cause{
			Kind: tool.Path, Meaning: err.Error(),
			Fix: "Make the port a full member of its peers' partition in the subnet manager (partitions.conf), or give separate partitions different rdma_fabric labels.",
		}
	}
	return o
}

// outcome reads the latest attempt. Only a test that got as far as the RDMA
// path may count against its ports.
func (t *test) outcome(timeout time.Duration) perftest.Measurement {
	o := perftest.Measurement{Pair: t.Pair, Started: t.began, ClientOutput: t.client.output(), ServerOutput: t.server.output()}
	if t.server.port > 0 {
		o.ServerCommand = transport.Quote(slices.Concat(t.server.words, []string{"-p", strconv.Itoa(t.server.port)})...)
	}
	if t.started {
		o.ClientCommand = transport.Quote(t.client.words...)
	}
	for _, h := range []*host{t.clientHost, t.serverHost} {
		if h.Err != nil {
			o.Error, o.Void = h.Name+" was lost during the test", true
			return o
		}
	}
	client := t.settings.Limited(t.settings.Explain(o.ClientOutput), t.clientHost.memlockBytes())
	server := t.settings.Limited(t.settings.Explain(o.ServerOutput), t.serverHost.memlockBytes())
	for _, fault := range []perftest.Fault{{Port: t.Client, Cause: client}, {Port: t.Server, Cause: server}} {
		if fault.Cause.Kind == tool.Local {
			o.Faults, o.Cause, o.Error = append(o.Faults, fault), fault.Cause, said(fault.Port.Host, fault.Cause)
		}
	}
	if len(o.Faults) > 0 {
		return o
	}
	if o.Error, o.Cause = t.whyNotRun(client, server); o.Error != "" {
		o.Void = true
		return o
	}
	if o.Error, o.Cause = t.whyUntimed(client, server); o.Error != "" {
		o.Void = true
		return o
	}
	if o.Error, o.Cause = t.whyFailed(client, server, timeout); o.Error != "" {
		if ours, theirs := t.clientEnd.Version, t.serverEnd.Version; o.Cause.Kind != tool.Path && ours.Clashes(theirs) {
			o.Cause = tool.Cause{
				Kind: tool.Setup, Meaning: fmt.Sprintf("perftest %s does not work with %s", max(ours, theirs), min(ours, theirs)),
				Fix: "Install one perftest release on all hosts.",
			}
			o.Error, o.Void = o.Cause.Meaning+": "+o.Error, true
		}
		return o
	}
	var err error
	if o.Row, err = t.result(); err != nil {
		o.Error = t.settings.Tool + " " + err.Error()
	}
	o.Figure = o.Row.Figure()
	return o
}

// result is the client's, unless only the server knows how much arrived.
func (t *test) result() (tool.Row, error) {
	sent, err := t.settings.Result(t.client.stdout.String())
	if err != nil || t.settings.Acknowledged() || !t.settings.ServerCounts() {
		return sent, err
	}
	received, err := t.settings.Result(t.server.stdout.String())
	if err != nil {
		return received, fmt.Errorf("on the receiver %w", err)
	}
	sent.Gbps = min(sent.Gbps, received.Gbps)
	return sent, nil
}

func said(host string, cause tool.Cause) string {
	return fmt.Sprintf("%s (%s: %s)", cause.Meaning, host, cause.Message)
}

// whyNotRun returns "" if both programs started and the client reached the server.
func (t *test) whyNotRun(client, server tool.Cause) (string, tool.Cause) {
	const cannotExecute, notFound = 126, 127
	var none tool.Cause
	unconnected := client.Kind == tool.NoConnection || t.dialing && !t.client.ended()
	switch {
	case t.server.crowdedOut:
		cause := tool.Cause{Meaning: "no TCP port of control_ports is free", Fix: "Give control_ports a port for each server that a host runs at once."}
		return cause.Meaning + " on " + t.Server.Host, cause
	case server.Kind == tool.PortTaken || server.Kind == tool.Setup:
		return said(t.Server.Host, server), server
	case client.Kind == tool.Setup:
		return said(t.Client.Host, client), client
	case (!t.started || unconnected) && t.server.ended() && t.server.status != 0:
		return fmt.Sprintf("the server on %s %s", t.Server.Host, t.server.lastWords()), none
	case !t.started && t.server.pid == 0:
		return fmt.Sprintf("the server on %s could not be started: %v", t.Server.Host, t.server.err), none
	case !t.started || t.server.unseen && (unconnected || !t.client.ended()):
		return fmt.Sprintf("the server on %s was not seen to listen in /proc/net/tcp", t.Server.Host), none
	case unconnected:
		cause := tool.Explain(fmt.Sprintf("Couldn't connect to %s:%d", t.addresses[0], t.server.port))
		return said(t.Client.Host, cause), cause
	case t.client.err != nil && (t.client.pid == 0 || !errors.Is(t.client.err, transport.ErrTimeout)):
		return fmt.Sprintf("the client on %s could not be run: %v", t.Client.Host, t.client.err), none
	case t.client.ended() && (t.client.status == cannotExecute || t.client.status == notFound):
		return fmt.Sprintf("the client on %s %s", t.Client.Host, t.client.lastWords()), none
	case errors.Is(t.server.err, transport.ErrTimeout) && t.client.ended() && t.client.status != 0:
		return fmt.Sprintf("the client on %s started too late for its server", t.Client.Host), none
	}
	return "", none
}

// whyUntimed returns "" unless an end's clock failed, in a test whose traffic did not.
func (t *test) whyUntimed(client, server tool.Cause) (string, tool.Cause) {
	switch {
	case !t.client.ended() || client.Kind == tool.Path || server.Kind == tool.Path:
	case client.Kind == tool.Clock:
		return said(t.Client.Host, client), client
	case server.Kind == tool.Clock:
		return said(t.Server.Host, server), server
	}
	return "", tool.Cause{}
}

// whyFailed returns "" if both programs ran without complaint.
func (t *test) whyFailed(client, server tool.Cause, timeout time.Duration) (string, tool.Cause) {
	inHost := tool.Cause{Fix: tool.HostFix}
	serverFailed := t.server.ended() && t.server.status != 0
	switch {
	case client.Kind == tool.Path:
		return said(t.Client.Host, client), client
	case server.Kind == tool.Path:
		return said(t.Server.Host, server), server
	case !t.client.ended():
		return fmt.Sprintf("timed out after %g s", timeout.Seconds()), tool.Cause{Meaning: "the test hung until its timeout"}
	case t.client.status != 0 && (client.Kind != tool.Echo || !serverFailed):
		return fmt.Sprintf("the client on %s %s", t.Client.Host, t.client.lastWords()), inHost
	case serverFailed:
		return fmt.Sprintf("the server on %s %s", t.Server.Host, t.server.lastWords()), inHost
	case client.Kind == tool.Echo:
		client.Fix = tool.HostFix
		return said(t.Client.Host, client), client
	}
	return "", tool.Cause{}
}
