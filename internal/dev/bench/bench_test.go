package main

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

func TestTheTableJudgesMedians(t *testing.T) {
	took := func(seconds ...float64) costs { return costs{seconds: seconds, processor: series{0.5}} }
	ours, wanted := took(4, 1, 2), target{must: 50, aim: 100}
	rows := []row{
		against("slow", ours, took(99), wanted),
		against("enough", ours, took(90, 110), wanted),
		against("fast", ours, took(200), wanted),
	}
	small, large := costs{seconds: series{1}, mebibytes: series{20}, processor: series{1}}, costs{seconds: series{13}, mebibytes: series{30}, processor: series{9}}
	rows = append(rows, growth("more", 10, small, large)...)
	const want = `| slow | 2.00 s (1.00–4.00) | 99.0 s | 0.50 s, 0.50 s | 49.5× (24.8–99.0) | 50× | 100× | **missed** |
| enough | 2.00 s (1.00–4.00) | 100 s (90.0–110) | 0.50 s, 0.50 s | 50.0× (22.5–110) | 50× | 100× | must met |
| fast | 2.00 s (1.00–4.00) | 200 s | 0.50 s, 0.50 s | 100× (50.0–200) | 50× | 100× | aim met |
| more: time | 1.00 → 13.0 s |  | 1.00 s, 9.00 s | 13.0× | ≤ 12.5× |  | **missed** |
| more: memory | 20.0 → 30.0 MiB |  | 1.00 s, 9.00 s | 1.50× | ≤ 12.5× |  | must met |
`
	if got := table(rows, true); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAMissingLineIsADifference(t *testing.T) {
	if a, b := firstDifference("x\ny\n", "x\n"); a != `"y"` || b != `""` {
		t.Errorf("got %s and %s", a, b)
	}
	if a, b := firstDifference("x\ny\n", "x\ny\n"); a != b {
		t.Errorf("equal texts differ by %s and %s", a, b)
	}
}

func TestAnUnknownRowIsRefused(t *testing.T) {
	if err := run(t.Context(), []string{"-rows", "exec,psuh"}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), `"psuh"`) {
		t.Errorf("got %v", err)
	}
}

func TestPureDataBlamesTheSlowPort(t *testing.T) {
	if err := validateData(2*hostsASwitch, t.TempDir(), io.Discard); err != nil {
		t.Error(err)
	}
}

func TestFaultyNightsBlameTheirSlowPortsUntilARecheck(t *testing.T) {
	dir := t.TempDir()
	if err := faultyNights(2*hostsASwitch, dir, io.Discard); err != nil {
		t.Fatal(err)
	}
	if err := recheckData(2*hostsASwitch, dir, io.Discard); err != nil {
		t.Error(err)
	}
}

func TestTheDelayLineDelaysBothWays(t *testing.T) {
	echo, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.CopyN(conn, conn, 4)
		}
	}()
	const delay = 30 * time.Millisecond
	line, err := newDelayLine(echo.Addr().String(), delay)
	if err != nil {
		t.Fatal(err)
	}
	defer line.Close()
	conn, err := net.Dial("tcp4", line.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	start := time.Now()
	_, _ = io.WriteString(conn, "ping")
	if got, err := io.ReadAll(conn); string(got) != "ping" || time.Since(start) < 2*delay {
		t.Errorf("got %q after %v: %v", got, time.Since(start), err)
	}
}

func TestRdmarunRunsAroundItsPeers(t *testing.T) {
	for want, repeats := range map[string][2]int{"rMrAr": {3, 1}, "rMA": {1, 1}, "rr": {2, 0}, "rrMrrAr": {5, 1}, "rMArMAr": {3, 2}} {
		got := ""
		for _, tool := range inTurns(&runner{name: "r", repeats: repeats[0]}, []*runner{{name: "M", repeats: repeats[1]}, {name: "A", repeats: repeats[1]}}) {
			got += tool.name
		}
		if got != want {
			t.Errorf("%v repeats run as %s, want %s", repeats, got, want)
		}
	}
}
