package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
	"rdmarun/report/runs"
)

const (
	dataFlag                 = "data-hosts"
	portsAHost, hostsASwitch = 8, 32
	// slowPort gets 40% of its rate on the second night.
	slowPort = "node00002/mlx5_3/1"
)

// dataSizes are the counts of hosts that the rows data and reports compare.
func (b *bench) dataSizes() [2]int {
	return [2]int{max(hostsASwitch, b.scaled(1000)), max(hostsASwitch, b.scaled(10000))}
}

// data runs each size in a process of its own, to learn its peak memory.
func (b *bench) data(ctx context.Context) ([]row, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	counts := b.dataSizes()
	var spent [2]costs
	for i, count := range counts {
		cmd := exec.Command(self, "-"+dataFlag, fmt.Sprint(count))
		cmd.Stdout = b.log
		if err := b.measure(ctx, fmt.Sprint(count, " hosts as data"), cmd, &spent[i]); err != nil {
			return nil, err
		}
	}
	work := fmt.Sprintf("From %d to %d hosts of %d ports as pure data, two nights", counts[0], counts[1], portsAHost)
	return growth(work, float64(counts[1])/float64(counts[0]), spent[0], spent[1]), nil
}

// validateData runs two nights, of which the second, and only the second, must blame the slow port.
func validateData(hosts int, dir string, log io.Writer) error {
	for number, slow := range [][]string{nil, {slowPort}} {
		if err := (night{number: number + 1, hosts: hosts, slow: slow}).run(dir, log); err != nil {
			return err
		}
	}
	return nil
}

// night is one run on pure data.
type night struct {
	number, hosts int
	slow          []string
	// checked is what the tasks before the test found.
	checked      record.Update
	acknowledged record.Acknowledgements
}

// run schedules, judges, compares and reports, and checks that the test blames exactly the slow ports.
func (n night) run(dir string, log io.Writer) error {
	folder, err := runs.Open(dir)
	if err != nil {
		return err
	}
	lap := stopwatch(log, fmt.Sprint("night ", n.number))
	// Fixed times give equal reports, by which two builds can be compared.
	rec := &record.Record{Run: record.Run{Kind: record.KindValidate, Started: time.Date(2026, 1, n.number, 2, 0, 0, 0, time.UTC)}}
	if rec.Run.ID, err = folder.Begin(rec.Run.Started); err != nil {
		return err
	}
	past := history.Past{Acknowledged: n.acknowledged}
	if past.History, _, err = folder.History(); err != nil {
		return err
	}
	lap("reading the history")
	testData(rec, past.Baselines(), n.hosts, lists.Set(n.slow))
	blamed := lists.FlatMap(rec.Findings, func(f record.Finding) []string { return f.Ports })
	rec.Learn(n.checked, n.acknowledged)
	lap("scheduling and judging")
	past.Conclude(rec, rec.Run.Started.Add(time.Hour), false)
	lap("comparing")
	size, err := saveData(folder, rec)
	if err != nil {
		return err
	}
	lap(fmt.Sprintf("reporting (%d MB)", size/1e6))
	if slices.Sort(blamed); !slices.Equal(blamed, n.slow) || rec.Counts.Measured != n.hosts*portsAHost || rec.Run.Status.Passed() != (len(n.slow) == 0) {
		return fmt.Errorf("night %d measured %d ports, ended with %s and blamed %s, not %s",
			n.number, rec.Counts.Measured, rec.Run.Status, record.FoldPorts(blamed), record.FoldPorts(n.slow))
	}
	return nil
}

// stopwatch returns a function that logs the time since it was last called.
func stopwatch(log io.Writer, work string) func(phase string) {
	started := time.Now()
	return func(phase string) {
		fmt.Fprintf(log, "    %s, %-22s %6.2f s\n", work, phase, time.Since(started).Seconds())
		started = time.Now()
	}
}

// saveData returns the size of report.json.
func saveData(folder *runs.Folder, rec *record.Record) (size int64, err error) {
	page, err := folder.Save(rec)
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(filepath.Join(filepath.Dir(page), "report.json"))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func testData(rec *record.Record, baselines record.Baselines, hosts int, slow map[string]bool) {
	known := perftest.Known{Attachments: map[string]record.Attachment{}, Baselines: baselines}
	var candidates []rdma.Candidate
	var read record.Update
	for i := range hosts {
		host := dataHost(i)
		for rail, port := range host.Ports {
			known.Attachments[port.ID()] = record.Attachment{Switch: leafOf(i, rail)}
		}
		host.Enter(&read)
		candidates = append(candidates, rdma.Candidate{Host: host})
		rec.Hosts = append(rec.Hosts, record.Host{Name: host.Name, Status: record.HostOK})
	}
	rec.Learn(read, nil)

	settings := tool.Settings{Tool: "ib_write_bw", Size: 1 << 20, Seconds: 5, QueuePairs: 2}
	var task perftest.Task
	task.Open(rdma.Select(candidates, settings.Tool), known)
	s, _ := task.Start(perftest.Rules{Pattern: perftest.Auto, Settings: settings})
	noise, number := rand.New(rand.NewPCG(1, uint64(len(slow)))), 0
	for round, more := s.Next(); more; round, more = s.Next() {
		outcomes := make([]perftest.Measurement, len(round.Pairs))
		for i, pair := range round.Pairs {
			const command = "ib_write_bw -d %s -i 1 -s 1048576 -D 5 -q 2 -F --report_gbits -p 18515"
			outcomes[i] = perftest.Measurement{
				Pair: pair, Figure: float64(19600+noise.IntN(100)) / 100,
				ClientCommand: fmt.Sprintf(command+" %s", pair.Client.Device, pair.Server.Host), ServerCommand: fmt.Sprintf(command, pair.Server.Device),
			}
			if slow[pair.Client.ID()] || slow[pair.Server.ID()] {
				outcomes[i].Figure *= 0.4
			}
		}
		number++
		s.Record(number, outcomes)
	}
	task.Enter(s)
	rec.Learn(task.Update(100), nil)
}

func leafOf(host, rail int) string { return fmt.Sprintf("leaf%d-%d", rail, host/hostsASwitch) }

func dataHost(index int) *rdma.Host {
	host := &rdma.Host{Name: fmt.Sprintf("node%05d", index+1), Tools: []string{"ib_write_bw"}, PerftestVersion: "6.20"}
	link := rdma.PCILink{Speed: 16, Width: 16}
	for rail := range portsAHost {
		host.Ports = append(host.Ports, &rdma.Port{
			Host: host.Name, Device: fmt.Sprint("mlx5_", rail), Number: 1, State: "ACTIVE", PhysicalState: "LinkUp",
			LinkLayer: rdma.InfiniBand, Rate: rdma.Rate{Gbps: 200, Lanes: 4, Name: "HDR"}, LID: index + 2, ManagerLID: 1, Subnet: fmt.Sprint("subnet", rail),
			Firmware: "20.39.1002", PSID: "MT_0000000223", Model: "MT4123", GUID: fmt.Sprintf("b859:9f03:%04x:%04x", rail, index),
			PCI: rdma.PCI{Address: fmt.Sprintf("0000:%02x:00.0", rail+1), Trained: link, Card: link, Slot: link},
		})
	}
	return host
}
