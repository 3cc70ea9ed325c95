//go:build lab

package e2e_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	playbookrun "rdmarun/playbooks/run"
	"rdmarun/tasks"
	"rdmarun/transport"
)

// What perftest gets from a healthy HDR link, and from a slow one.
const soundGbps, slowGbps = 197.0, 110.0

// traffic is a module.Witness that gives ibsim a data path on which no time passes. A test
// goes the way that ibtracert shows, shares each link evenly, and is counted by the switches.
// All else is asked of the hosts, and but for the data counters only once.
type traffic struct {
	subnet  *lab.Subnet
	routes  map[lab.Pair][]lab.End
	answers module.Memo

	mutex sync.Mutex
	// slow is the port whose link is slow outwards, and sent has each switch port's bytes.
	slow lab.End
	sent map[lab.End]int
	// crossed has the ports that this run's bandwidth tests left by, and rounds counts those.
	crossed map[lab.End]bool
	rounds  int
}

// startTraffic has OpenSM route the fabric with one engine, and no other.
func startTraffic(t *testing.T, wiring lab.Topology, engine string) *traffic {
	t.Helper()
	subnet := lab.StartSubnet(t, wiring)
	subnet.StartManager(t, subnet.Hosts[0], "--routing_engine", engine+",no_fallback", "-d2")
	subnet.Hosts[0].MustRun(t, "grep '"+engine+" tables configured on all switches' /var/log/opensm.log")
	for _, host := range subnet.Hosts {
		host.MustRun(t, `cd /usr/local/bin; printf '#!/bin/sh\necho Version: 6.20\n' >ib_write_bw; chmod 755 ib_write_bw; cp ib_write_bw ib_write_lat`)
	}
	t.Setenv("HOME", subnet.Home)
	t.Setenv("SSH_AUTH_SOCK", "")
	return &traffic{subnet: subnet, routes: subnet.Routes(t), sent: map[lab.End]int{}}
}

// validate does what rdmarun validate does on a first run. The zero End leaves every link healthy.
func (f *traffic) validate(t *testing.T, slow lab.End) *record.Record {
	t.Helper()
	f.slow, f.crossed, f.rounds = slow, map[lab.End]bool{}, 0
	hosts, problems := inventory.Read(inventory.Origin{Sources: []string{f.subnet.Inventory}})
	dialer, err := transport.NewDialer(transport.Settings{})
	lab.Require(t, errors.Join(problems.Err(), err))
	defer dialer.Close()
	options := load.Options{ExtraVars: []string{"ansible_user=root"}}
	plan, problems := load.Builtin("validate", load.Settings{Options: options, Inventory: hosts, Modules: tasks.Modules(), Dialer: dialer})
	lab.Require(t, problems.Err())
	report := &record.Record{Run: record.Run{Kind: record.KindValidate, Started: time.Now()}}
	past := history.Past{History: &history.History{}}
	playbookrun.Run(t.Context(), plan, report, playbookrun.Options{Progress: moduletest.Silent{}, Past: past, Witness: f})
	past.Conclude(report, time.Now(), false)
	return report
}

func (f *traffic) Answer(q module.Question, ask func() (transport.Result, error)) (transport.Result, error) {
	switch {
	case q.Command.Script == "": // a lock or a wait
		return transport.Result{}, nil
	case strings.Contains(q.Command.Script, "--counters"):
		if err := f.count(); err != nil {
			return transport.Result{}, err
		}
		return ask()
	}
	return module.Once(&f.answers, q.Host+"\n"+q.Command.Script, ask)
}

func (f *traffic) count() (err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for end, bytes := range f.sent {
		err = errors.Join(err, f.subnet.SetSent(end, bytes))
	}
	return err
}

func (f *traffic) Tests(tests []module.Test, _ func() []module.Trace) []module.Trace {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	routes, load := make([][]lab.End, len(tests)), map[lab.End]float64{}
	for i, test := range tests {
		routes[i] = f.routes[lab.Pair{From: record.HostOf(test.Client), To: record.HostOf(test.Server)}]
		for _, end := range routes[i] {
			load[end]++
		}
	}
	bandwidth := slices.Contains(tests[0].ClientWords, "ib_write_bw")
	if bandwidth {
		f.rounds++
	}
	traces := make([]module.Trace, len(tests))
	for i, test := range tests {
		table := latencyTable
		if bandwidth {
			table = fmt.Sprintf(bandwidthTable, option(test, "-s"), f.carry(routes[i], load, option(test, "-D")))
		}
		traces[i] = module.Trace{
			Client:  module.Program{Words: test.ClientWords, Stdout: table, Status: new(0)},
			Server:  module.Program{Words: test.ServerWords, Stdout: table, Status: new(0), Port: 18515},
			Started: true,
		}
	}
	return traces
}

// carry returns a test's rate, given how many tests leave by each port.
func (f *traffic) carry(route []lab.End, load map[lab.End]float64, seconds int) float64 {
	gbps := soundGbps
	for _, end := range route {
		if gbps = min(gbps, soundGbps/load[end]); end == f.slow {
			gbps = min(gbps, slowGbps/load[end])
		}
	}
	for _, end := range route[1:] {
		f.crossed[end] = true
		f.sent[end] += int(gbps*1e9/8) * seconds
	}
	return gbps
}

func option(test module.Test, flag string) int {
	number, _ := strconv.Atoi(test.ClientWords[slices.Index(test.ClientWords, flag)+1])
	return number
}

const (
	bandwidthTable = ` #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]
 %d 1000 0.00 %.2f 0.02
`
	latencyTable = ` #bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec] t_stdev[usec] 99% percentile[usec] 99.9% percentile[usec]
 2 1000 1.46 3.60 1.50 1.51 0.05 1.62 3.60
`
)
