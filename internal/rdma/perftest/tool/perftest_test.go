package tool

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

const (
	rule      = "---------------------------------------------------------------------------------------\n"
	gbitTable = " Mtu             : 4096[B]\n GID: 00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:01\n" + rule +
		" #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n"
	latencyTable = " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] \n"
)

var readings = []struct{ output, want string }{
	{gbitTable + " 1048576    70400            0.00               196.85 \t\t   0.023466\n" + rule, "[1048576 196.85 0]"},
	{gbitTable + " 65536      75           0.000000            0.019661            0.000037\r\n", "[65536 0.019661 0]"},
	{strings.ReplaceAll(gbitTable, "Gb/", "MB/") + " 65536 5000 3010.00 3004.76 0.048\n", "[65536 25.206 0]"},
	{strings.ReplaceAll(gbitTable, "Gb/", "MiB/") + " 65536 5000 3010.00 3004.76 0.048\n", "[65536 25.206 0]"},
	{gbitTable + " 2 9 0.1 0.1 2.9Conflicting CPU frequency values detected: 1 != 3.\n\n 4 9 0.2 0.2 2.9\n", "[2 0.1 0][4 0.2 0]"},
	{gbitTable + " 8 9 0.00 30 1\n Local results: \n" + gbitTable + " 8 9 0.00 16 1\n", "[8 30 0]"},
	{latencyTable + " 2       1000          1.20         9.10      1.25  \t       1.31     \t0.05\t\t1.40 \t\t9.10\n", "[2 0 1.25]"},
	{" #bytes        #iterations       t_avg[usec]    tps average\n 2             900            2.40        208333.33 \n", "[2 0 2.4]"},
	{"", "printed no result"},
	{gbitTable + " Failed to exchange data between server and clients\n", "printed no result"},
	{gbitTable + " 65536 0 0.000000 0.000000 0.000000\n", "reported 0.000000, which is no measurement"},
	{gbitTable + " 65536 9 0.00 -4.00 1\n", "reported -4.00, which is no measurement"},
	{gbitTable + " 65536 9 0.00 nan 1\n", "reported nan, which is no measurement"},
	{gbitTable + " 65536 9 0.00 inf 1\n", "reported inf, which is no measurement"},
	{gbitTable + " 65536 9 0.00 19", "printed a broken row: 65536 9 0.00 19"},
	{" #bytes #iterations BW average[Tb/sec]\n", "printed a table of an unknown kind: #bytes #iterations BW average[Tb/sec]"},
}

func TestParse(t *testing.T) {
	for _, c := range readings {
		rows, err := Parse(c.output)
		var got strings.Builder
		if err != nil {
			got.WriteString(err.Error())
		}
		for _, row := range rows {
			fmt.Fprintf(&got, "[%d %.5g %.5g]", row.Bytes, row.Gbps, row.LatencyUs)
		}
		if got.String() != c.want {
			t.Errorf("got %s, want %s", &got, c.want)
		}
	}
}

func TestAFigureMustBeOfTheTestAsked(t *testing.T) {
	for _, settings := range []Settings{{Tool: "ib_write_bw", Size: 4096}, {Tool: "ib_write_lat", Size: 1 << 20}} {
		if figure, err := settings.Result(readings[0].output); err == nil {
			t.Errorf("%+v: %v", settings, figure)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readings {
		f.Add(c.output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		if cause := Explain(output); cause.Kind != Unexplained && cause.Message == "" {
			t.Error("a cause without its message")
		}
		rows, err := Parse(output)
		if (err == nil) == (len(rows) == 0) {
			t.Errorf("%d rows, and the error %v", len(rows), err)
		}
		for _, row := range rows {
			if figure := row.Gbps + row.LatencyUs; !(figure > 0) || math.IsInf(figure, 0) {
				t.Errorf("%+v", row)
			}
		}
	})
}

func TestExplain(t *testing.T) {
	for output, want := range map[string]Kind{
		readings[0].output: Unexplained,
		"Conflicting CPU frequency values detected: 1200.0 != 3400.0. CPU Frequency is not max.": Unexplained,
		"Couldn't allocate MR\n Couldn't create IB resources":                                    Local,
		" Port number 1 state is Down\n Couldn't get context for the device":                     Local,
		"Couldn't listen to port 18515\nUnable to open file descriptor for socket connection":    PortTaken,
		"Couldn't connect to 192.0.2.1:18515\n Unable to init the socket connection":             NoConnection,
		"Unexpected CM event bl blka 8\n Unable to init the socket connection":                   Path,
		" Completion with error at client\n Failed status 12: wr_id 0":                           Path,
		" Failed status-transport retry counter exceeded (12): wr_id 0":                          Path,
		" Found Incompatibility issue with GID types.":                                           Setup,
		"Correlation coefficient r^2: 0.61 < 0.9\nCouldn't read remote address":                  Clock,
		"Correlation coefficient r^2: 0.61 < 0.9\n Failed status 12: wr_id 0":                    Path,
		"ethernet_read_keys: Couldn't read remote address":                                       Echo,
	} {
		if got := Explain(output); got.Kind != want {
			t.Errorf("%q: %+v", output, got)
		}
	}
}

func TestWords(t *testing.T) {
	for _, c := range [][3]string{
		{"ib_write_bw", "", "-x 3 -s 64 -D 5 -q 2 -t 8 -F --report_gbits"},
		{"ib_read_lat", "", "-x 3 -s 64 -D 5 -F"},
		{"ib_write_bw", "--CPU-freq --report_gbits --gid-index=1 -q4 --tx-depth 2", "-s 64 -D 5 -F --report_gbits -x 1 -q 4 -t 2"},
		{"ib_send_bw", "-FRn 100 --tclass 106 --odp", "-s 64 -q 2 -t 8 --report_gbits -F -R -n 100 --tclass=106 --odp"},
	} {
		extra, err := ParseOptions(strings.Fields(c[1]))
		settings := Settings{Tool: c[0], Seconds: 5, Size: 64, QueuePairs: 2, TxDepth: 8, Extra: extra}
		if got := strings.Join(settings.Words(End{Device: "d", Port: 2, GID: 3}), " "); err != nil || got != c[0]+" -d d -i 2 "+c[2] {
			t.Errorf("%q: got %s, %v", c, got, err)
		}
	}
}

func TestRefusedOptions(t *testing.T) {
	for words, want := range map[string]string{
		"-u 20 --qp-timeout=14": "-u is given twice",
		"--ib-dev=mlx5_1":       "select ports with devices",
		"-Fa":                   "list the message sizes",
		"-F node2":              "server's address",
		"--report_gbits node2":  "server's address",
		"-m":                    "needs a value",
	} {
		if _, err := ParseOptions(strings.Fields(words)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", words, err)
		}
	}
}
