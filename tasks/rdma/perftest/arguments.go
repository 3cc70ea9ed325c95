package perftest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/tasks/host/validation"
)

// Arguments are those of rdma_perftest on one host.
type Arguments struct {
	Shared
	Devices      []string  `arg:"devices" doc:"This host's devices to test, as mlx5_0 or mlx5_0/1. By default, every port that is up here or on the host's peers."`
	GPUs         gpuChoice `arg:"gpus" doc:"With GPU memory, this host's GPU by its index, or a mapping from devices to indexes. By default, the GPU nearest to each card."`
	AllowBusy    bool      `arg:"allow_busy" doc:"Measure this host even while it runs a Slurm job or a program that uses RDMA, or cannot be allocated. Partners are always idle."`
	IdlePrograms []string  `arg:"idle_programs" doc:"More programs that keep an RDMA device open on an idle host, and so do not make it busy. The usual daemons are known."`
	Fatal        bool      `arg:"fatal" doc:"Fail the hosts at fault or left untested, and all hosts if a failure has no culprit."`
	// ReferenceGbps, which no task can give, holds soft ports to what an earlier run judged them by.
	ReferenceGbps map[string]float64
}

// Shared are the arguments that must be the same on all hosts.
type Shared struct {
	Tool       string                `arg:"tool" default:"ib_write_bw" choices:"ib_write_bw,ib_read_bw,ib_send_bw,ib_atomic_bw,ib_write_lat,ib_read_lat,ib_send_lat,ib_atomic_lat" doc:"The perftest program."`
	Pattern    string                `arg:"pattern" default:"auto" choices:"auto,pairs,ring,all-pairs,one-to-all,incast,cross-rail,loopback,soak,bisection" doc:"How ports are paired. Only auto and soak retest a suspect with other partners."`
	Pairs      []namedPair           `arg:"pairs" doc:"The only tests to run, each as [client, server] or client+server. An end is a port, a host/device, or a host for all its rails."`
	Hub        string                `arg:"hub" doc:"The host in the middle of one-to-all and incast. By default the first."`
	Partners   []string              `arg:"partners" doc:"Inventory hosts outside the batch to test its hosts against. Only as many idle ones as are needed take part."`
	Duration   int                   `arg:"duration,seconds" default:"5" min:"1" max:"604800" doc:"Seconds of traffic in each bandwidth test, or in the whole of a soak."`
	Iterations int                   `arg:"iterations" min:"5" max:"100000000" doc:"Messages in each test, in place of duration. Latency is always counted, by default over 1000."`
	Size       validation.ByteSize   `arg:"size" doc:"Bytes in a message, such as 65536 or 64K. By default 1M; 2 for latency, 8 for atomics, and mtu or else 1024 on UD."`
	Sizes      []validation.ByteSize `arg:"sizes" doc:"Several message sizes, in place of size."`
	Tuning
	Variants      []variant `arg:"variants" doc:"Settings to compare on the same pairs. The first is judged, and the others are compared with it. A single one is compared with the task's own settings."`
	Bidirectional bool      `arg:"bidirectional" doc:"Send both ways at once. Figures and min_gbps are then sums."`
	MinGbps       float64   `arg:"min_gbps" min:"0" doc:"The threshold for bandwidth, in place of the one from each pair's link and slot. Of sizes below 64K it judges only the largest."`
	MaxLatencyUs  float64   `arg:"max_latency_us" min:"0" doc:"The limit for latency at the smallest size, in microseconds."`
	MinCoverage   float64   `arg:"min_coverage" default:"100" min:"0" max:"100" doc:"The percentage of the selected ports that must be measured or found at fault."`
	Timeout       int       `arg:"timeout,seconds" min:"1" max:"172800" doc:"Seconds after which a test is ended. By default 30 more than it should take."`
	ControlPorts  portRange `arg:"control_ports" default:"18515-32767" doc:"The TCP ports that servers may listen on. Each takes the lowest that is free."`
	Lock          bool      `arg:"lock" default:"true" doc:"Keep other runs off the hosts while measuring, and leave out a host on which another perftest runs."`
	LockWait      int       `arg:"lock_wait,seconds" default:"300" min:"0" max:"86400" doc:"Seconds to wait for hosts on which another run is measuring. After that their ports are untested."`
	ExtraArgs     extraArgs `arg:"extra_args" doc:"More flags for both ends. One that rdmarun also writes replaces it. Latency tests leave out those for bandwidth."`
}

// Tuning are the arguments that a variant may change. Zero and nil are not set.
type Tuning struct {
	QueuePairs      int    `arg:"qps" min:"1" max:"16384" doc:"Queue pairs for bandwidth. By default 2, or 4 from 400 Gb/s."`
	TxDepth         int    `arg:"tx_depth" min:"1" max:"15000" doc:"Messages in flight on each queue pair, for bandwidth. By default perftest's own 128."`
	Connection      string `arg:"connection" choices:"RC,UC,UD" doc:"The type of connection, by default RC. UC has only write and send, and UD only send."`
	MTU             int    `arg:"mtu" choices:"256,512,1024,2048,4096" doc:"The most payload in a packet. By default the path's own."`
	RDMACM          *bool  `arg:"rdma_cm" doc:"Connect through rdma_cm, by the ports' own IP addresses. iWARP always does."`
	ServiceLevel    *int   `arg:"service_level" min:"0" max:"15" doc:"The service level. By default 0, or the lossless priority of a RoCE port that trusts PCP."`
	TrafficClass    *int   `arg:"traffic_class" min:"0" max:"255" doc:"The type of service on RoCE. By default each host's own, or else one that leads to its lossless priority."`
	RelaxedOrdering *bool  `arg:"relaxed_ordering" doc:"PCIe relaxed ordering, which perftest uses unless this is false."`
	Memory          string `arg:"memory" choices:"host,cuda,rocm" doc:"Where the buffers are, by default host. GPU memory needs a perftest that was built for it."`
	DMABuf          *bool  `arg:"dmabuf" doc:"Register GPU memory by dmabuf rather than by a peer memory module."`
	NUMA            *bool  `arg:"numa" doc:"Bind each program to its card's NUMA node, where numactl or taskset can. By default true."`
}

type variant struct {
	Name string `arg:"name" doc:"What reports call the variant. By default its settings."`
	Tuning
}

const largestSize = 1 << 30

// Validate implements module.Validator.
func (a Shared) Validate() error {
	extra := tool.Options(a.ExtraArgs)
	if text := extra.Value("-s"); text != "" {
		if err := new(validation.ByteSize).Decode(text); err != nil {
			return fmt.Errorf("extra_args: -s: %w", err)
		}
	}
	seconds, _ := strconv.Atoi(extra.Value("-D"))
	switch {
	case len(a.Partners) > 0 && (a.Pattern != "auto" || len(a.Pairs) > 0):
		return errors.New("partners needs the pattern auto, and no pairs")
	case len(a.Pairs) > 0 && a.Pattern != "auto" && a.Pattern != "pairs":
		return fmt.Errorf("pairs contradicts the pattern %s", a.Pattern)
	case slices.Max(append(slices.Clone(a.Sizes), a.Size)) > largestSize:
		return errors.New("size: a message has at most 1024M")
	case a.Size > 0 && len(a.Sizes) > 0:
		return errors.New("give size or sizes, not both")
	case a.extra().Has("-s") && (a.Size > 0 || len(a.Sizes) > 0):
		return errors.New("-s in extra_args contradicts size or sizes")
	case extra.Has("-D") && seconds < 1:
		return errors.New("-D in extra_args needs a whole number of seconds")
	case a.Iterations > 0 && a.extra().Has("-D"):
		return errors.New("-D in extra_args contradicts iterations")
	case len(a.Variants) > 0 && (a.Pattern == "incast" || a.Pattern == "soak"):
		return fmt.Errorf("variants cannot be compared under the pattern %s: give each a task", a.Pattern)
	case a.Pattern == "bisection" && a.latency():
		return errors.New("the pattern bisection measures bandwidth")
	case a.Pattern == "incast" && (a.Bidirectional || a.latency()):
		return errors.New("the pattern incast measures bandwidth, in one direction")
	case (a.Pattern == "incast" || a.Pattern == "soak") && (a.Iterations > 0 || extra.Has("-n") || a.latency()):
		return fmt.Errorf("the pattern %s needs timed bandwidth tests, not counted ones", a.Pattern)
	case a.Tool == "ib_write_bw":
		// The tool may be a default that a variable is yet to replace.
		return nil
	}
	return a.checkSettings()
}

// check finds the mistakes that may rest on a default, which a variable can replace until the task runs.
func (a Shared) check() error {
	if first := a.plan()[0][0].Settings; a.Timeout > 0 && a.Timeout <= first.Seconds && first.Iterations == 0 && !first.Extra.Has("-n") {
		return fmt.Errorf("a timeout of %d s would end every test before its duration of %d s", a.Timeout, first.Seconds)
	}
	return a.checkSettings()
}

func (a Shared) checkSettings() error {
	for _, variants := range a.plan() {
		names := map[string]bool{}
		for _, series := range variants {
			if names[series.Variant] {
				return fmt.Errorf("variants: two are %s", series.Variant)
			}
			names[series.Variant] = true
			if err := series.Settings.Check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// unusedLimit names a limit for what the tool does not measure.
func (a Shared) unusedLimit() string {
	switch {
	case a.latency() && a.MinGbps > 0:
		return "min_gbps"
	case !a.latency() && a.MaxLatencyUs > 0:
		return "max_latency_us"
	}
	return ""
}

// sharedArguments returns the arguments on which all members must agree.
func sharedArguments(members []validation.Member[Arguments]) (Shared, error) {
	shared, err := validation.Agreed(members, func(m validation.Member[Arguments]) (string, Shared) { return m.Name, m.Args.Shared })
	if err != nil {
		return shared, err
	}
	return shared, shared.check()
}
