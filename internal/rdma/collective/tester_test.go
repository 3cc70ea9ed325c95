package collective

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// cluster has two GPUs and two 400 Gb/s ports on each host.
func cluster(count, perSwitch int) []*Host {
	hosts := make([]*Host, count)
	for i := range hosts {
		h := &Host{Name: fmt.Sprint("n", i), Node: fmt.Sprint("n", i), Ranks: 2}
		if perSwitch > 0 {
			h.Switch = fmt.Sprint("leaf", i/perSwitch)
		}
		for rail := range 2 {
			h.Ports = append(h.Ports, &rdma.Port{Host: h.Name, Device: fmt.Sprint("mlx5_", rail), Number: 1, LinkLayer: rdma.InfiniBand, Rate: rdma.Rate{Gbps: 400, Name: "NDR"}})
		}
		hosts[i] = h
	}
	return hosts
}

// world says how a test goes. It starts as a healthy one, with share of its rate.
type world struct {
	Group
	round   Round
	Outcome *Outcome
	share   float64
	log     map[string]string
	extra   string
}

func (w *world) has(names ...string) bool {
	return slices.ContainsFunc(w.Hosts, func(h *Host) bool { return slices.Contains(names, h.Name) })
}

const direct = "Using network IB\nChannel 00/0 : 1[0] -> 0[0] [receive] via NET/IB/0/GDRDMA"

func play(s *Tester, change func(*world)) (rounds int, tests []record.Test) {
	for round, more := s.Next(); more; round, more = s.Next() {
		rounds++
		tests = append(tests, s.Record(rounds, lists.Map(round.Groups, func(g Group) Outcome {
			w := &world{Group: g, round: round, Outcome: &Outcome{Group: g, Moved: map[*rdma.Port]uint64{}}, share: 1, log: map[string]string{}}
			for _, h := range g.Hosts {
				w.log[h.Node], w.Outcome.Moved[h.Ports[0]], w.Outcome.Moved[h.Ports[1]] = direct, 1<<32, 1<<32
			}
			change(w)
			var text strings.Builder
			rings := map[bool]int{true: 2, false: 1}[g.Scope.network()]
			for rank := range 2 * len(g.Hosts) {
				fmt.Fprintf(&text, "#  Rank %d Group %d Pid 1 on %s device 0\n", rank, rank%rings, g.Hosts[rank/2].Node)
			}
			for node, lines := range w.log {
				if g.Scope == Pair && lines != "" {
					text.WriteString(node + ":1:1 [0] NCCL INFO " + strings.ReplaceAll(lines, "\n", "\n"+node+":1:1 [0] NCCL INFO ") + "\n")
				}
			}
			fmt.Fprintf(&text, "%s%d 1 float sum -1 1 1 %f 0 1 1 %[3]f 0\n%s", heading13, g.Size, 96*w.share/float64(rings), w.extra)
			if w.Outcome.Output == nil {
				w.Outcome.Output = Parse(text.String())
			}
			return *w.Outcome
		}))...)
	}
	return rounds, tests
}

func TestEverySlowHostIsNamedAndNoOther(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	for i := range 150 {
		count := 8 + random.IntN(60)
		if i%30 == 0 {
			count = []int{1024, 1023, 232, 512, 8}[i/30]
		}
		hosts, slow := cluster(count, []int{0, 3, 8, 32}[random.IntN(4)]), map[string]float64{}
		for _, place := range random.Perm(count)[:[]int{0, 1, 2, 1 + random.IntN(count/4), count / 4}[random.IntN(5)]] {
			slow[hosts[place].Name] = 0.2 + 0.6*random.Float64()
		}
		s := New(hosts, Rules{Collective: "all_reduce"})
		rounds, _ := play(s, func(w *world) {
			for _, h := range w.Hosts {
				if share, is := slow[h.Name]; is && w.Scope != Alone {
					w.share = min(w.share, share)
				}
			}
			w.share *= 0.97 + 0.03*random.Float64()
		})
		findings, untested := s.Conclude(nil, nil)
		named := lists.FlatMap(findings, func(f record.Finding) []string { return f.Hosts })
		wrong := slices.ContainsFunc(named, func(name string) bool { return slow[name] == 0 })
		if wrong || len(named) != len(slow) || len(findings) != len(slow) || len(untested) > 0 || rounds > 8 || len(slow) == 0 && rounds > 5 {
			t.Errorf("case %d: %d hosts, slow %v: %d rounds, %v, untested %v", i, count, slow, rounds, summaries(findings), untested)
		}
	}
}

func summaries(findings []record.Finding) []string {
	return lists.Map(findings, func(f record.Finding) string { return f.Summary })
}

func logs(lines string, names ...string) func(*world) {
	return func(w *world) {
		for _, name := range lists.Filter(names, func(name string) bool { return w.has(name) }) {
			w.log[name] = lines
		}
	}
}

func prints(text string, status int, names ...string) func(*world) {
	return func(w *world) {
		if w.has(names...) {
			w.Outcome.Output, w.Outcome.Status = Parse(text), status
		}
	}
}

func once(change func(*world)) func(*world) {
	return func(w *world) {
		if change != nil && w.has("n1") {
			change(w)
			change = nil
		}
	}
}

func TestVerdicts(t *testing.T) {
	slow := func(names ...string) func(*world) {
		return func(w *world) {
			if w.has(names...) && w.Scope != Alone {
				w.share = 0.5
			}
		}
	}
	in := func(scope Scope, name string) func(*world) {
		return func(w *world) {
			if w.Scope == scope && w.has(name) {
				w.share = 0.3
			}
		}
	}
	const started = "# Rank 0 Pid 1 on n0\n# Rank 1 Pid 1 on n0\n"
	acs := func(names ...string) []record.Finding {
		return []record.Finding{record.Accuse(record.SeverityWarn, finding.ACSEnabled, names, "ACS is on")}
	}
	all := lists.Map(cluster(8, 4), func(h *Host) string { return h.Name })
	for name, c := range map[string]struct {
		hosts  int
		change func(*world)
		known  []record.Finding
		want   string
	}{
		"two healthy hosts":  {2, slow(), nil, ""},
		"one of two is slow": {2, slow("n1"), nil, "fail nccl_slow pair suspects n[0-1]"},
		"one of three":       {3, slow("n0"), nil, "fail nccl_slow pair n0"},
		"two of four":        {4, slow("n0", "n3"), nil, "fail nccl_slow pair n0; fail nccl_slow pair n3"},
		"every second":       {8, slow("n0", "n2", "n4", "n6"), nil, "fail nccl_slow pair n0; fail nccl_slow pair n2; fail nccl_slow pair n4; fail nccl_slow pair n6"},
		"all":                {8, slow(all...), nil, "fail nccl_slow pair suspects n[0-7]"},
		"all have ACS":       {8, slow(all...), acs(all...), "fail acs_enabled pair n[0-7]"},
		"one has ACS":        {8, slow("n5"), acs("n5"), "fail acs_enabled pair n5"},
		"so has a fast one":  {8, slow("n5"), acs("n1", "n5"), "fail nccl_slow pair n5"},
		"a switch":           {8, in(Switch, "n5"), nil, "fail nccl_slow switch suspects n[4-7]"},
		"the fabric":         {8, in(Cluster, "n5"), nil, "fail nccl_slow fabric suspects n[0-7]"},
		"NVLink":             {8, in(Alone, "n5"), nil, "fail nccl_slow host n5"},
		"only as a job":      {8, in(Job, "n5"), nil, "fail nccl_slow fabric suspects n[0-7]"},
		"once":               {8, once(slow("n1")), nil, "warn nccl_slow pair suspects n[0-1]"},
		"wrong data once":    {8, once(func(w *world) { w.extra = "# Out of bounds values : 1 FAILED\n" }), nil, "fail nccl_wrong_data pair suspects n[0-1]"},
		"TCP on one":         {8, logs("NET/IB : No device found.\nUsing network Socket", "n2"), nil, "fail nccl_no_rdma pair n2"},
		"TCP on all":         {8, logs("Using network Socket", all...), nil, "fail nccl_no_rdma pair n[0-7]"},
		"no GPUDirect":       {8, logs(strings.TrimSuffix(direct, "/GDRDMA"), "n2", "n3"), nil, "fail nccl_no_gpudirect gpu_memory n[2-3]"},
		"an idle rail": {8, func(w *world) {
			for _, h := range lists.Filter(w.Hosts, func(h *Host) bool { return h.Name == "n6" }) {
				w.Outcome.Moved[h.Ports[1]] = 4096
			}
		}, nil, "fail nccl_idle_rail pair n6/mlx5_1/1"},
		"no proof of RDMA": {4, func(w *world) { clear(w.log); clear(w.Outcome.Moved) }, nil, "untested n[0-3]"},
		"without MPI":      {4, prints("# Rank 0 Pid 1 on n0\n# Rank 0 Pid 1 on n1\n", 0, all...), nil, "untested n[0-3]"},
		"a firewall":       {8, prints("ORTE was unable to start a daemon", 1, "n3"), nil, "untested n3"},
		"a bad GPU":        {8, prints(started+"n3: Test CUDA failure common.cu:9 'unspecified launch failure'", 2, "n3"), nil, "fail nccl_error pair n3"},
		"its partner complains": {
			8, prints(started+"n2:1:1 [0] NCCL WARN NET/IB: Got completion from peer 10.0.0.4<1> with status=12 opcode=0", 3, "n3"), nil, "fail nccl_error pair n3",
		},
		"wrong data, and then no GPU": {8, func(w *world) {
			if w.has("n0") && w.has("n1") {
				w.extra = "# Out of bounds values : 1 FAILED\n"
			} else {
				prints(started+"n1:1:1 [0] alloc.h:9 NCCL WARN Cuda failure 2 'out of memory'", 3, "n1")(w)
			}
		}, nil, "fail nccl_wrong_data pair suspects n1; untested n1"},
		"slow once, and then lost": {4, func(change func(*world)) func(*world) {
			return func(w *world) {
				if change(w); w.Scope == Cluster {
					w.Outcome.Void = "n3 left the test"
				}
			}
		}(once(slow("n1"))), nil, "warn nccl_slow pair suspects n[0-1]; untested n[0-3]"},
		"no log": {4, func(w *world) { clear(w.log) }, nil, "warn not_judged  suspects "},
		"a hang": {8, func(w *world) {
			if w.has("n3") {
				w.Outcome.Output, w.Outcome.TimedOut = Parse(started), time.Minute
			}
		}, nil, "fail nccl_error pair n3"},
	} {
		s := New(cluster(c.hosts, 4), Rules{Collective: "all_reduce"})
		play(s, c.change)
		findings, untested := s.Conclude(c.known, nil)
		got := lists.Map(findings, func(f record.Finding) string {
			if len(f.Hosts) == 0 {
				return fmt.Sprint(f.Severity, " ", f.Code, " ", f.Layer, " suspects ", hostlist.Fold(lists.Distinct(lists.Map(f.Suspects, record.HostOf))))
			}
			return fmt.Sprint(f.Severity, " ", f.Code, " ", f.Layer, " ", hostlist.Fold(f.Named()))
		})
		if len(untested) > 0 {
			got = append(got, "untested "+hostlist.Fold(lists.Map(untested, record.Untested.Name)))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q\n%q\n%v", name, got, c.want, summaries(findings), untested)
		}
	}
}

func TestAHostIsHeldToItsBaseline(t *testing.T) {
	_, tests := play(New(cluster(4, 4), Rules{Collective: "all_reduce"}), func(*world) {})
	baselines := record.Baselines{tests[0].Settings: {}}
	for _, h := range cluster(4, 4) {
		baselines[tests[0].Settings][record.Participant{Port: h.Name, Measure: record.MeasureBus}] = record.Baseline{Figure: *tests[0].Value, MinShare: 0.95}
	}
	for share, want := range map[float64]record.Severity{0.93: record.SeverityWarn, 0.85: record.SeverityFail} {
		s := New(cluster(4, 4), Rules{Collective: "all_reduce", Baselines: baselines})
		play(s, func(w *world) {
			if w.has("n2") {
				w.share = share
			}
		})
		if findings, _ := s.Conclude(nil, nil); len(findings) != 1 || findings[0].Code != finding.Regression || findings[0].Severity != want || findings[0].Hosts[0] != "n2" {
			t.Errorf("%g: %+v", share, findings)
		}
	}
}

func TestAWarningHidesNoFailureOfTheFabric(t *testing.T) {
	_, tests := play(New(cluster(8, 4), Rules{Collective: "all_reduce"}), func(*world) {})
	baselines := record.Baselines{}
	for _, test := range tests {
		baselines[test.Settings] = map[record.Participant]record.Baseline{}
		for _, h := range cluster(8, 4) {
			baselines[test.Settings][record.Participant{Port: h.Name, Measure: record.MeasureBus}] = record.Baseline{Figure: *test.Value, MinShare: 0.95}
		}
	}
	s := New(cluster(8, 4), Rules{Collective: "all_reduce", Baselines: baselines})
	_, tests = play(s, func(w *world) { w.share = map[bool]float64{false: 0.93, true: 0.3}[w.Scope == Cluster] })
	findings, untested := s.Conclude(nil, nil)
	failures := lists.Filter(findings, record.Finding.Fails)
	if len(failures) != 1 || failures[0].Layer != record.LayerFabric || len(untested) > 0 {
		t.Fatal(summaries(findings), untested)
	}
	if (&record.Record{Tests: tests}).Checked().RepeatedCollective(failures[0].Readings, "n0") {
		t.Error("the pairs and the switches clear a failure of the fabric")
	}
}

func TestRCCLSplitsWithoutNamingItsGroups(t *testing.T) {
	for _, c := range []struct {
		address, mask string
		want          float64
	}{{"0000:c1:00.0", "0x1", 768}, {"0000:c1:00.0", "0", 384}, {"0x1b", "0x1", 384}} {
		hosts, text := cluster(2, 2), ""
		hosts[0].Given = Variables{"NCCL_TESTS_SPLIT_MASK": c.mask}
		for rank := range 4 {
			text += fmt.Sprintf("#   Rank %2d Pid      7 on         n%d device  %d [%s] GPU\n", rank, rank/2, rank%2, c.address)
		}
		_, tests := play(New(hosts, Rules{Collective: "all_reduce"}), func(w *world) {
			w.Outcome.Output = Parse(text + heading13 + "1073741824 1 float sum -1 1 48 48 0 1 48 48 0\n")
		})
		if got := *tests[0].Value; got != c.want {
			t.Errorf("%+v: %g", c, got)
		}
	}
}

func TestStoragePortsAreLeftOut(t *testing.T) {
	// A digit is a port's rate in 100 Gb/s, and an e before it makes it Ethernet.
	for ports, want := range map[string]string{"4 4 e2 e2 e2 e2": "4 4", "4 4 1": "4 4", "4 2": "4 2", "4 e2": "4", "e4 e4 e1 2": "e4 e4", "0 0": "0 0", "": ""} {
		kept := ComputePorts(lists.Map(strings.Fields(ports), func(name string) *rdma.Port {
			port := &rdma.Port{Device: name, LinkLayer: rdma.InfiniBand, Rate: rdma.Rate{Gbps: 100 * float64(name[len(name)-1]-'0')}}
			if name[0] == 'e' {
				port.LinkLayer = rdma.Ethernet
			}
			return port
		}), 2)
		if got := strings.Join(lists.Map(kept, func(port *rdma.Port) string { return port.Device }), " "); got != want {
			t.Errorf("%s: %s", ports, got)
		}
	}
}

func TestTheUsersVariablesWinAndTheSitesStay(t *testing.T) {
	h := cluster(1, 1)[0]
	h.Interface, h.Config, h.Given = "eth0", ParseVariables("# a remark\r\nNCCL_SOCKET_IFNAME=bond0\r\nNCCL_DEBUG=WARN\r\n"), Variables{"NCCL_ALGO": "Tree", "HF_TOKEN": "abcdef", "HTTPS_PROXY": "http://ann:abcdef@proxy"}
	want := "HF_TOKEN=******** HTTPS_PROXY=******** NCCL_ALGO=Tree NCCL_DEBUG=INFO NCCL_DEBUG_FILE=/dev/stderr NCCL_DEBUG_SUBSYS=INIT,NET,ENV NCCL_IB_HCA==mlx5_0:1,mlx5_1:1 NCCL_MNNVL_ENABLE=0 NCCL_TESTS_SPLIT_MASK=0x1"
	if got := strings.Join(h.Environment(Pair).Masked().Words(), " "); got != want {
		t.Error(got)
	}
	for selection, want := range map[string]int{"mlx5": 2, "=mlx5": 0, "^mlx5_1": 1, "=mlx5_0:1,mlx5_1:2": 1} {
		if got := PortsIn(h.Ports, selection); len(got) != want {
			t.Errorf("%s: %d ports", selection, len(got))
		}
	}
}
