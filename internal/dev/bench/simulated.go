package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"rdmarun/internal/ansible/ansiblecfg"
	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/report/runs"
)

// testSeconds is the length of each bandwidth test.
const testSeconds = 1

// patient keeps hosts that share a few processors with a thousand others from being taken for dead.
const patient = `{"ansible_ssh_extra_args": "-o ServerAliveCountMax=30"}`

// simulate starts healthy hosts. They are unconfined, which takes half the processes, as validate changes nothing.
func (b *bench) simulate(hosts, cards int) (*sim.Cluster, error) {
	return sim.Start(sim.Options{Hosts: hardware.Alike(hosts, slices.Repeat([]hardware.Card{hardware.HDR()}, cards)...), Unconfined: true, Executable: b.simulator})
}

func (b *bench) validateCommand(binary string, simulated *sim.Cluster, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, b.rdmarunArgs(append([]string{"validate", "-i", simulated.Inventory(), "-e", patient}, args...)...)...)
	cmd.Env = ansiblecfg.Without(os.Environ())
	return cmd
}

// validate runs rdmarun on hosts of one card each, which it must pass.
func (b *bench) validate(ctx context.Context, hosts int, into *costs, clock *roundClock, args ...string) error {
	simulated, err := b.simulate(hosts, 1)
	if err != nil {
		return err
	}
	defer simulated.Close()
	cmd := b.validateCommand(b.rdmarun, simulated, append(args, "-e", fmt.Sprint("rdma_perftest_duration=", testSeconds))...)
	cmd.Stdout = clock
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
		work:      fmt.Sprintf("Memory of `validate` on %d simulated hosts over SSH", counts[1]),
		processor: processorTimes(spent[1]), result: spent[1].mebibytes.spread(), unit: " MiB", target: target{must: 400, aim: 250, atMost: true},
	}
	work := fmt.Sprintf("From %d to %d simulated hosts", counts[0], counts[1])
	return append([]row{memory}, growth(work, float64(counts[1])/float64(counts[0]), spent[0], spent[1])...), nil
}

// validation runs validate, with its defaults, and the last release's on the same simulated hosts.
func (b *bench) validation(ctx context.Context) (rows []row, err error) {
	if b.released == "" {
		return nil, errors.New("-released names no binary")
	}
	for _, shape := range [][2]int{{b.scaled(32), 8}, {b.scaled(256), 1}} {
		whole, outside, err := b.validateBoth(ctx, shape[0], shape[1])
		if err != nil {
			return rows, err
		}
		share := func(work string, spent [2]costs, wanted target) row {
			r := against(fmt.Sprintf("%s, %d simulated hosts with %d ports in all, as a share of 3d536d5's", work, shape[0], shape[0]*shape[1]), spent[0], spent[1], wanted)
			r.result = spent[0].seconds.over(spent[1].seconds)
			return r
		}
		if rows = append(rows, share("`validate` outside its bandwidth task", outside, target{must: 0.5, aim: 0.25, atMost: true})); shape[1] > 1 {
			rows = append(rows, share("All of `validate`", whole, target{must: 0.7, aim: 0.5, atMost: true}))
		}
	}
	return rows, nil
}

// validateBoth returns this build's costs first.
func (b *bench) validateBoth(ctx context.Context, hosts, cards int) (whole, outside [2]costs, err error) {
	simulated, err := b.simulate(hosts, cards)
	if err != nil {
		return whole, outside, err
	}
	defer simulated.Close()
	for i, binary := range []string{b.rdmarun, b.released} {
		cmd := b.validateCommand(binary, simulated)
		if err := b.measure(ctx, fmt.Sprint(filepath.Base(binary), " on ", hosts, " hosts"), cmd, &whole[i]); err != nil {
			return whole, outside, err
		}
		rec, err := runs.Read(filepath.Join(b.path(cmd.Args[len(cmd.Args)-1]), "latest"))
		if err != nil {
			return whole, outside, err
		}
		bandwidth := rec.Tasks[slices.IndexFunc(rec.Tasks, func(task record.Task) bool { return task.Module == "rdma_perftest" })]
		outside[i] = costs{seconds: series{whole[i].seconds[0] - bandwidth.Seconds}, processor: whole[i].processor}
	}
	return whole, outside, nil
}
