// Package counters reads the counters of a host's RDMA ports.
package counters

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed counters.sh
var countersScript script.File

// Read returns the named counters, and those of pause frames. moment tells a task's readings apart.
func Read(ctx context.Context, host *module.Host, ports []*rdma.Port, names []string, moment string, timeout time.Duration) (map[*rdma.Port]rdma.Counters, error) {
	root, err := host.Sysroot()
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	wanted := "pause|xoff|^[[:space:]]*(" + strings.Join(lists.Map(names, regexp.QuoteMeta), "|") + "):"
	text.WriteString(script.SystemPath + answer.Writer + countersScript.With("names", "/"+strings.Join(names, "/")+"/", "wanted", wanted))
	for _, port := range ports {
		folder := fmt.Sprintf("%s/sys/class/infiniband/%s/ports/%d", root, port.Device, port.Number)
		text.WriteString("counters " + transport.Quote(port.Name(), folder, strings.TrimLeft(port.QoS.Netdev, "-")) + "\n")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := host.Ask(ctx, module.Question{
		Topic: module.CountersTopic, Detail: moment,
		Command: transport.Command{Script: text.String(), Brief: true, Environment: []string{"LC_ALL=C"}},
	})
	if err != nil {
		return nil, err
	}
	said, counters := answer.Parse(string(result.Stdout)), map[*rdma.Port]rdma.Counters{}
	for _, port := range ports {
		counters[port] = rdma.ParseCounters(said.Lines(port.Name()))
	}
	return counters, nil
}
