package diagnostics

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/rdma/facts"
	"rdmarun/transport"
)

// peer is a port from which another can be pinged.
type peer struct {
	host *module.Host
	port *rdma.Port
}

// findPeers lists the active InfiniBand ports of the members, those not at fault first.
func (g *gathering) findPeers(ctx context.Context, targets []*target) []peer {
	found := make([][]*rdma.Port, len(g.members))
	module.InParallel(g.members, func(host *module.Host) {
		if facts, _, err := facts.Inspect(ctx, host, ""); err == nil {
			found[slices.Index(g.members, host)] = facts.Ports
		}
	})
	var sound, suspect []peer
	accused := names(targets)
	for i, host := range g.members {
		for _, port := range found[i] {
			switch {
			case port.LinkLayer != rdma.InfiniBand || !port.Active():
			case slices.Contains(accused, host.Name):
				suspect = append(suspect, peer{host, port})
			default:
				sound = append(sound, peer{host, port})
			}
		}
	}
	return append(sound, suspect...)
}

// ping has another host ping the port, which answers only while ibping's server runs.
func (g *gathering) ping(ctx context.Context, host *module.Host, port *rdma.Port) error {
	peers, subnet := g.peers(), g.subnetOf(port)
	i := slices.IndexFunc(peers, func(p peer) bool { return p.host.Name != host.Name && g.subnetOf(p.port) == subnet })
	if i < 0 {
		g.archive.note("hosts/"+safeName(host.Name), "no other host can ping "+port.Name())
		return nil
	}
	g.pinging.Lock()
	defer g.pinging.Unlock()
	serving, stop := context.WithCancel(ctx)
	var server sync.WaitGroup
	server.Go(func() {
		result, err := host.Run(serving, transport.Command{Script: script.SystemPath + facts.Through(port, "ibping", "-S"), Timeout: clock.Seconds(2 * g.Timeout)})
		if err == nil {
			g.archive.note("hosts/"+safeName(host.Name), "ibping's server ended early, so unanswered pings prove nothing: "+module.ErrorOutput(result))
		}
	})
	// The server says nothing when it is ready. If the client is lost, the index says so.
	_ = g.collect(ctx, peers[i].host, probe{
		file:   portFile("ibping-to-"+host.Name, port, "txt"),
		script: "command -v ibping >/dev/null || exit 127\nsleep 1\n" + facts.Through(peers[i].port, "ibping", "-c", "3", "-L", strconv.Itoa(port.LID)),
	})
	stop()
	server.Wait()
	return ctx.Err()
}
