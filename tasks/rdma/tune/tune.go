// Package tune is rdma_tune, which sets a host's limits, processors and buffers for RDMA.
package tune

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/general/kernel"
	"rdmarun/tasks/host/converge"
)

// keep is the value of a setting that is left alone.
const keep = "keep"

type tuneArgs struct {
	Memlock        string `arg:"memlock" default:"unlimited" doc:"The memory that a login or a service may lock: unlimited, a number of KiB, or keep."`
	Governor       string `arg:"cpu_governor" default:"performance" doc:"The governor of every processor, or keep."`
	Affinity       string `arg:"irq_affinity" default:"numa" doc:"numa holds each card's interrupts to its NUMA node. Or keep."`
	StopIRQBalance bool   `arg:"stop_irqbalance" doc:"Stop and disable irqbalance. Otherwise, where it runs, the interrupts are left to it."`
	Buffers        string `arg:"socket_buffers" default:"16777216" doc:"The bytes that a socket's buffers may at least grow to, or keep. It helps IPoIB and TCP, not verbs."`
	CacheSize      any    `arg:"mr_cache_size" doc:"Refused, with the reason: no driver has this setting from tutorials."`
	MLX5Affinity   any    `arg:"mlx5_affinity" doc:"Refused likewise. Use irq_affinity."`
}

var governorName = regexp.MustCompile(`^[a-z]+$`)

func isNumber(text string, least, most int64) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && n >= least && n <= most && strconv.FormatInt(n, 10) == text
}

func (a tuneArgs) Validate() error {
	switch {
	case a.CacheSize != nil:
		return kernel.RefuseInvented("mr_cache_size")
	case a.MLX5Affinity != nil || a.Affinity == "mlx5_affinity":
		return kernel.RefuseInvented("mlx5_affinity")
	case a.Memlock != keep && a.Memlock != "unlimited" && !isNumber(a.Memlock, 64, 1<<50):
		return fmt.Errorf("memlock must be unlimited, keep, or 64 or more KiB, not %q", a.Memlock)
	case !governorName.MatchString(a.Governor):
		return fmt.Errorf("cpu_governor must be the name of a governor, or keep, not %q", a.Governor)
	case a.Affinity != keep && a.Affinity != "numa":
		return fmt.Errorf("irq_affinity must be numa or keep, not %q", a.Affinity)
	case a.StopIRQBalance && a.Affinity == keep:
		return errors.New("stop_irqbalance needs irq_affinity: numa")
	case a.Buffers != keep && !isNumber(a.Buffers, 4096, 1<<31-1):
		return fmt.Errorf("socket_buffers must be keep, or from 4096 to 2147483647 bytes, not %q", a.Buffers)
	}
	return nil
}

// Module returns rdma_tune.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    "rdma_tune",
		Summary: "Set memlock, the CPU governor, IRQ affinity and socket buffers, now and at boot.",
		Details: "What a host does not have, such as cpufreq in a virtual machine, is a warning. After a change of memlock rdmarun logs in again, so that later tasks " +
			"get the new limit; services get it when they next start. It returns memlock, the limit of that login.",
		Example: `- rdma_tune:
    stop_irqbalance: true
    socket_buffers: keep`,
	}, func(ctx context.Context, host *module.Host, args tuneArgs) (module.Plan, error) {
		var stages []converge.Stage
		if args.Memlock != keep {
			stages = append(stages, args.memlockStage(host))
		}
		if args.Governor != keep {
			stages = append(stages, converge.Looking(host, args.setGovernor))
		}
		if args.Affinity != keep {
			stages = append(stages, converge.Looking(host, args.placeInterrupts))
		}
		if args.Buffers != keep {
			stages = append(stages, func(ctx context.Context) (module.Plan, error) { return args.planBuffers(ctx, host) })
		}
		return converge.Sequence(ctx, host, stages...)
	})
}

const buffersFile = "/etc/sysctl.d/90-rdmarun-tune.conf"

// planBuffers raises each ceiling, and lowers none.
func (a tuneArgs) planBuffers(ctx context.Context, host *module.Host) (module.Plan, error) {
	names := []string{"net.core.rmem_max", "net.core.wmem_max", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem"}
	seen, err := converge.Read(ctx, host, "for name in "+strings.ReplaceAll(strings.Join(names, " "), ".", "/")+
		`; do section $name; cat "$root/proc/sys/$name" 2>/dev/null; done`)
	if err != nil {
		return module.Plan{}, err
	}
	least, _ := strconv.ParseInt(a.Buffers, 10, 64)
	var stages []converge.Stage
	var warnings []string
	for _, name := range names {
		sizes := strings.Fields(seen.Text(strings.ReplaceAll(name, ".", "/")))
		if len(sizes) == 0 {
			warnings = append(warnings, "the host has no "+name+", as in a container, so it was not set")
			continue
		}
		if last := &sizes[len(sizes)-1]; isNumber(*last, 0, least) {
			*last = a.Buffers
		}
		stages = append(stages, kernel.Sysctl(host, buffersFile, name, strings.Join(sizes, " ")))
	}
	plan, err := converge.Sequence(ctx, host, stages...)
	plan.Result.Warnings = append(plan.Result.Warnings, warnings...)
	return plan, err
}
