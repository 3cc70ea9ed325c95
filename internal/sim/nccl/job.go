package nccl

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"sync"

	"rdmarun/internal/lists"
	"rdmarun/internal/sim/hardware"
)

// member is one host of a job.
type member struct {
	Place     place
	Machine   *hardware.Machine
	Program   string
	Size      int
	Variables map[string]string
	conn      net.Conn
}

// result is what a member prints.
type result struct {
	Text   string
	Status int
}

// Serve runs each job once all its members have called, until the listener is closed. sys returns the folder of a host's /sys.
func Serve(listener net.Listener, sys func(host string) string) {
	var mutex sync.Mutex
	jobs := map[string]job{}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			m := &member{conn: conn}
			if json.NewDecoder(conn).Decode(m) != nil {
				conn.Close()
				return
			}
			mutex.Lock()
			defer mutex.Unlock()
			if jobs[m.Place.Job] = append(jobs[m.Place.Job], m); len(jobs[m.Place.Job]) == m.Place.Hosts {
				jobs[m.Place.Job].answer(sys)
				delete(jobs, m.Place.Job)
			}
		}()
	}
}

type job []*member

// What is left of a port's rate in a ring, with a slow GPU, and where data crosses the processor.
const ringShare, slowShare, detourShare = 0.96, 0.4, 0.45

// The bus bandwidth over NVLink and over TCP, in Gb/s.
const nvlinkGbps, tcpGbps = 3760, 20

func (j job) answer(sys func(string) string) {
	slices.SortFunc(j, func(a, b *member) int { return a.Place.Index - b.Place.Index })
	printed := result{}
	var text strings.Builder
	ranks, rings := j[0].Place.Ranks, 1
	if j[0].Variables["NCCL_TESTS_SPLIT_MASK"]+j[0].Variables["NCCL_TESTS_SPLIT"] != "" {
		rings = ranks
	}
	fmt.Fprintf(&text, "# Collective test starting: %s\n# nThread 1 nGpus 1 maxBytes %d\n#\n# Using devices\n", j[0].Program, j[0].Size)
	for rank := range len(j) * ranks {
		fmt.Fprintf(&text, "#  Rank %2d Group %2d Pid %6d on %10s device %2d [0000:19:00] Simulated GPU\n", rank, rank%rings, 4000+rank, j[rank/ranks].Machine.Name, rank%ranks)
	}
	j.log(&text)
	if gbps := j.gbps(&text, sys) / float64(rings); gbps > 0 {
		text.WriteString("#\n#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   algbw   busbw  #wrong\n")
		for _, size := range []int{j[0].Size / 4, j[0].Size} {
			figures := fmt.Sprintf("  %7.0f  %6.2f  %6.2f  %6d", float64(size)/gbps*8e-3, gbps/8, gbps/8, 0)
			fmt.Fprintf(&text, "%12d  %12d     float     sum      -1%s%[3]s\n", size, size/4, figures)
		}
		fmt.Fprintf(&text, "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : %g\n", gbps/8)
	} else {
		printed.Status = 3
	}
	printed.Text = text.String()
	for _, m := range j {
		_ = json.NewEncoder(m.conn).Encode(printed) // One that was killed reads nothing.
		printed.Text = ""
		m.conn.Close()
	}
}

// ports are those that NCCL would use.
func (m *member) ports() []*hardware.Port {
	chosen := strings.Split(strings.TrimPrefix(m.Variables["NCCL_IB_HCA"], "="), ",")
	return lists.Filter(m.Machine.Ports, func(port *hardware.Port) bool {
		named := chosen[0] == "" || slices.Contains(chosen, port.Device) || slices.Contains(chosen, port.Device+":1")
		return named && port.Open() == "" && !m.Machine.NCCLOverTCP && m.Variables["NCCL_IB_DISABLE"] != "1"
	})
}

func (j job) overTCP() bool {
	return slices.ContainsFunc(j, func(m *member) bool { return len(m.ports()) == 0 })
}

func (j job) log(text *strings.Builder) {
	for _, m := range lists.Filter(j, func(m *member) bool { return m.Variables["NCCL_DEBUG"] == "INFO" }) {
		lines := []string{"Using network IB", "Channel 00/0 : 1[0] -> 0[0] [receive] via NET/IB/0/GDRDMA"}
		switch {
		case len(m.ports()) == 0:
			lines = []string{"NET/IB : No device found.", "Using network Socket"}
		case j.overTCP():
			lines = lines[:1]
		case m.Machine.NoPeerMemory:
			lines[1] = strings.TrimSuffix(lines[1], "/GDRDMA")
		}
		for _, line := range lines {
			fmt.Fprintf(text, "%s:4000:4020 [0] NCCL INFO %s\n", m.Machine.Name, line)
		}
	}
}

// gbps returns what all rings reach together, at the pace of the slowest hop, or 0 after it has logged a failure.
func (j job) gbps(text *strings.Builder, sys func(string) string) float64 {
	switch {
	case len(j) == 1:
		return nvlinkGbps
	case j.overTCP():
		return tcpGbps
	}
	slowest := math.Inf(1)
	for i, m := range j {
		ours, theirs := m.ports(), j[(i+1)%len(j)].ports()
		share := ringShare
		if m.Machine.SlowGPU {
			share *= slowShare
		}
		if m.Machine.ACS || m.Machine.NoPeerMemory {
			share *= detourShare
		}
		rails := min(len(ours), len(theirs), m.Place.Ranks)
		for rail := range rails {
			path := hardware.Test{Sender: ours[rail], Receiver: theirs[rail], QueuePairs: 1}.Path()
			if path.Broken || path.Hangs {
				fmt.Fprintf(text, "%s:4000:4020 [0] transport/net_ib.cc:2451 NCCL WARN NET/IB: Got completion from peer with status=12 opcode=0 len=0 vendor err 129 hca %s\n", m.Machine.Name, ours[rail].Device)
				return 0
			}
			slowest = min(slowest, path.Gbps*share*float64(rails))
			hardware.Raise(ours[rail].Moved(uint64(m.Size)), sys)
		}
	}
	return slowest
}
