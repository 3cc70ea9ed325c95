package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"

	"rdmarun/internal/ansible/ansiblecfg"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
)

// testSeconds is the length of each bandwidth test.
const testSeconds = 1

// validate runs rdmarun on healthy simulated hosts of one card each, which it must pass.
// They are unconfined, which takes half the processes, as validate changes nothing.
func (b *bench) validate(ctx context.Context, hosts int, into *costs, clock *roundClock, args ...string) error {
	simulated, err := sim.Start(sim.Options{Hosts: hardware.Alike(hosts, hardware.HDR()), Unconfined: true})
	if err != nil {
		return err
	}
	defer simulated.Close()
	args = append([]string{"validate", "-i", simulated.Inventory(), "-e", fmt.Sprint("rdma_perftest_duration=", testSeconds)}, args...)
	cmd := exec.Command(b.rdmarun, b.rdmarunArgs(args...)...)
	cmd.Env, cmd.Stdout = ansiblecfg.Without(os.Environ()), clock
	return b.measure(ctx, fmt.Sprint("validate on ", hosts, " hosts"), cmd, into)
}

// roundClock notes when rdmarun says that a round has ended.
type roundClock struct {
	unfinished []byte
	ends       []time.Time
}

var roundLine = regexp.MustCompile(`^\s*round \d+`)

func (r *roundClock) Write(data []byte) (int, error) {
	r.unfinished = append(r.unfinished, data...)
	for {
		line, rest, whole := bytes.Cut(r.unfinished, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		if r.unfinished = rest; roundLine.Match(line) {
			r.ends = append(r.ends, time.Now())
		}
	}
}

// round counts against rdmarun all that is not traffic, even the start of the stand-ins.
func (b *bench) round(ctx context.Context) ([]row, error) {
	var clock roundClock
	hosts := b.scaled(32)
	const sizes = `{"rdma_perftest_sizes": [1048576, 2097152, 4194304, 8388608]}`
	if err := b.validate(ctx, hosts, &costs{}, &clock, "-t", "bandwidth", "-e", sizes); err != nil {
		return nil, err
	}
	var added series
	for i := 1; i < len(clock.ends); i++ {
		added = append(added, clock.ends[i].Sub(clock.ends[i-1]).Seconds()-testSeconds)
	}
	if len(added) == 0 || added.spread().low < 0 {
		return nil, fmt.Errorf("rdmarun did not show its rounds as they ended: they added %v s", added)
	}
	return []row{{
		work:   fmt.Sprintf("Time that a round adds to perftest's own, %d simulated hosts", hosts),
		result: added.spread(), unit: " s", target: target{must: 1, aim: 0.3, atMost: true},
	}}, nil
}

func (b *bench) hosts(ctx context.Context) ([]row, error) {
	counts := [2]int{b.scaled(100), b.scaled(1024)}
	var spent [2]costs
	for i, count := range counts {
		if err := b.validate(ctx, count, &spent[i], &roundClock{}); err != nil {
			return nil, err
		}
	}
	memory := row{
		work:   fmt.Sprintf("Memory of `validate` on %d simulated hosts over SSH", counts[1]),
		result: spent[1].mebibytes.spread(), unit: " MiB", target: target{must: 1024, aim: 400, atMost: true},
	}
	work := fmt.Sprintf("From %d to %d simulated hosts", counts[0], counts[1])
	return append([]row{memory}, growth(work, float64(counts[1])/float64(counts[0]), spent[0], spent[1])...), nil
}
