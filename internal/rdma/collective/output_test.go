package collective

import (
	"math"
	"strings"
	"testing"

	"rdmarun/internal/finding"
)

const (
	heading13 = "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n"
	ending    = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 11.5\n"
)

// Each table has a small size too, and its largest got 45.5 GB/s in the slower of its two groups.
var tables = map[string]string{
	"2.0 all_reduce": "#   Rank  0 Pid 7 on a device  0 [0x1b] V100\n#  size count type redop time algbw busbw error time algbw busbw error\n" +
		"8 2 float sum 20.1 0.00 0.00 2e-07 20.0 0.00 0.00 1e-07\n1073741824 268435456 float sum 23598 45.50 45.50 5e-07 23500 45.69 45.69 5e-07\n",
	"2.11 all_gather": "#   Rank  0 Pid 7 on a device  0 [0x1b] A100\n#  size count type time algbw busbw error time algbw busbw error\n" +
		"0 0 float 5.1 0.00 0.00 0e+00 5.0 0.00 0.00 0e+00\n1073741824 134217728 float 11700 91.20 45.60 0e+00 11799 91.00 45.50 0e+00\n",
	"2.11 reduce": "#   Rank  0 Pid 7 on a device  0 [0x1b] A100\n#  size count type redop root time algbw busbw error time algbw busbw error\n" +
		"1073741824 268435456 float sum 0 23598 45.50 45.50 N/A 23500 45.69 45.69 N/A\n",
	"2.11 alltoall, with a blank redop": "#   Rank  0 Pid 7 on a device  0 [0x1b] A100\n#  size count type redop time algbw busbw error time algbw busbw error\n" +
		"1073741824 134217728 float      11799 91.00 45.50 0e+00 11700 91.20 45.60 N/A\n",
	"2.13.4": "#  Rank  0 Group  0 Pid 7 on a device  0 [0x1b] H100\n" + heading13 + "1073741824 268435456 float sum -1 23598 45.50 45.50 0 23500 45.69 45.69 N/A\n8 2 float sum -1 9.1 0.00 0.00 0 9.0 0.00 0.00 0\n",
	"2.17.6 with times": "# nccl-tests version 2.17.6 nccl-headers=22807 nccl-library=22807\n#  Rank  0 Group  0 Pid 7 on a device  0 [0000:1b:00] B200\n" +
		strings.TrimSuffix(heading13, "\n") + "  timestamp\n1073741824 268435456 float sum -1 2.4e+04 45.50 45.50 0 23500 45.69 45.69 0 2026-07-01 10:00:00\n",
	"2.19.2 by iteration": "#  Rank  0 Group  0 Pid 7 on a device  0 [0000:1b:00] B200\n" +
		"# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% time algbw busbw #wrong i_min i_max i_p99 i_cv%\n" +
		"1073741824 268435456 float sum -1 23598 45.50 45.50 0 23001 24001 24000 1.2 23500 45.69 45.69 0 23001 24001 24000 1.1\n",
	"rccl in place only": "rccl-tests: Version develop:0\n#   Rank  0 Pid 7 on a device  0 [0000:c1:00.0] MI250X\n# size count type redop root time algbw busbw #wrong\n" +
		"1073741824 268435456 float sum -1 23598 45.50 45.50 0\n# Errors with asterisks indicate errors that have exceeded the maximum threshold.\n",
	"cut by the log": "#  Rank  0 Group  0 Pid 7 on a device  0 [0x1b] H100\n" + heading13 +
		"  1073741824 268435456 float sum -1a:7:9 [0] NCCL INFO Using network IB\n    23598 45.50 45.50 0 23500 45.69 45.69 0\n",
	"labelled by srun": " 0: #  Rank  0 Group  0 Pid 7 on a device  0 [0x1b] H100\r\n 0: " + heading13 + " 0: 1073741824 268435456 float sum -1 23598 45.50 45.50 0 23500 45.69 45.69 0\r\n",
}

func TestTheTablesOfEveryRelease(t *testing.T) {
	for name, table := range tables {
		o := Parse(table + ending)
		if o.Largest != (Row{1 << 30, 45.5}) || o.Jobs != 1 || o.Ranks["a"] != 1 || len(o.Groups) != 1 || o.Wrong || len(o.Nodes) > 0 && !o.Nodes["a"].RDMA {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func TestWrongDataIsReadFromARowOrTheEnd(t *testing.T) {
	for _, text := range []string{heading13 + "1024 256 float sum -1 9 1 1 0 9 1 1 2.6e+06\n", "# Out of bounds values : 3 FAILED\n"} {
		if !Parse(text).Wrong {
			t.Error(text)
		}
	}
}

func TestKnownMessages(t *testing.T) {
	const warn = "a:7:9 [3] transport/net_ib.cc:1296 NCCL WARN "
	for line, want := range map[string]string{
		warn + "NET/IB : Got completion from peer 10.0.0.2<4711> with error 12, opcode 0, len 0, vendor err 129 (Recv)":                    "retries",
		warn + "NET/IB: Got completion from peer 10.0.0.2<4711> with status=12 opcode=4 len=4 vendor err 129 (Recv) hca mlx5_3":            "retries",
		warn + "NET/IB: Got completion from peer 10.0.0.2<4711> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129": "retries",
		warn + "NET/IB: Got completion from peer 10.0.0.2<4711> with status=4 opcode=2 len=32767 vendor err 81 (Flush)":                    "protection",
		warn + "NET/IB : Got completion from peer 10.0.0.2<4711> with error 5, opcode 4, len 0, vendor err 249":                            "ended in an error",
		warn + "Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory":                                                         "lock memory",
		warn + "Call to ibv_reg_mr failed with error Bad address":                                                                          "register GPU memory",
		warn + "Call to ibv_modify_qp failed with 22 Invalid argument, on dev mlx5_0:1":                                                    "queue pairs",
		warn + "NET/IB : mlx5_2:1 async fatal event: local catastrophic error":                                                             "fatal event",
		warn + "Bootstrap : no socket interface found":                                                                                     "NCCL_SOCKET_IFNAME",
		"a: Test CUDA failure common.cu:892 'invalid device ordinal'":                                                                      "fewer GPUs",
		"a: Test CUDA failure common.cu:291 'uncorrectable ECC error encountered'":                                                         "a GPU failed",
	} {
		got := Parse(line).telling(func(Message) bool { return true })
		if got.meaning == nil || !strings.Contains(got.problem, want) || got.Node != "a" || got.code == finding.MemlockLow != (want == "lock memory") {
			t.Errorf("%s: %+v", line, got.meaning)
		}
	}
}

func FuzzOutput(f *testing.F) {
	for _, table := range tables {
		f.Add(table + ending)
	}
	f.Fuzz(func(t *testing.T, text string) {
		o := Parse(text)
		if figure := o.Largest.BusGBps; figure < 0 || math.IsNaN(figure) || math.IsInf(figure, 0) || len(o.Text()) > 40<<10 || o.LastWords() == "" {
			t.Errorf("%+v", o)
		}
		s := New(cluster(2, 2), Rules{Collective: "all_reduce"})
		round, _ := s.Next()
		if tests := s.Record(1, []Outcome{{Group: round.Groups[0], Output: o}}); tests[0].Passed() && !strings.Contains(text, "Using network") {
			t.Errorf("it passed without a word of RDMA")
		}
		s.Conclude(nil, nil)
	})
}
