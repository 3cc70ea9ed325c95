package perftest

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/tasks/host/validation"
)

const (
	latencyIterations = 1000
	// A soak has rounds of soakSeconds, or longer ones if it would take more than mostSoakRounds.
	soakSeconds, mostSoakRounds = 5, 40
	// udSize fits the packets of any port with an ordinary MTU.
	udSize = 1024
)

// seriesPlan is a message size under one variant.
type seriesPlan struct {
	perftest.Rules
	tuning  Tuning
	timeout time.Duration
}

func (a Shared) latency() bool { return tool.Settings{Tool: a.Tool}.Latency() }

// extra returns the flags that apply, since one variable serves every task.
func (a Shared) extra() tool.Options {
	extra := tool.Options(a.ExtraArgs)
	if !a.latency() {
		return extra
	}
	if a.Size > 0 {
		extra = extra.Without("-s")
	}
	if a.Iterations > 0 {
		extra = extra.Without("-n", "-D", "-f")
	}
	if a.Connection != "" {
		extra = extra.Without("-c")
	}
	if a.Memory != "" {
		extra = extra.Without("--use_cuda", "--use_cuda_bus_id", "--use_cuda_dmabuf", "--use_data_direct", "--use_rocm", "--use_rocm_dmabuf")
	}
	return extra.ForLatency()
}

// plan returns the variants for each message size. The size that says most of a port comes first.
func (a Shared) plan() [][]seriesPlan {
	var plan [][]seriesPlan
	for i, size := range a.sizes() {
		var variants []seriesPlan
		for _, v := range a.variants() {
			one := a.series(v, int(size))
			switch {
			case a.latency() && i == 0:
				one.MaxLatencyUs = a.MaxLatencyUs
			case !a.latency() && (i == 0 || int(size) >= one.Settings.Metric().SmallestJudged):
				// A floor that replaces the ceiling's must do so at every size that has one.
				one.MinGbps = a.MinGbps
			}
			variants = append(variants, one)
		}
		plan = append(plan, variants)
	}
	return plan
}

func (a Shared) sizes() []validation.ByteSize {
	if sizes := slices.Compact(slices.Sorted(slices.Values(a.Sizes))); len(sizes) > 0 {
		if !a.latency() {
			slices.Reverse(sizes)
		}
		return sizes
	}
	size := a.Size
	switch {
	case size > 0 || size.Decode(a.extra().Value("-s")) == nil:
	case tool.Settings{Tool: a.Tool}.Atomic():
		size = tool.AtomicSize
	case a.latency():
		size = 2
	case slices.ContainsFunc(a.variants(), func(v variant) bool { return v.Connection == "UD" }):
		size = validation.ByteSize(cmp.Or(a.MTU, udSize))
	default:
		size = tool.DefaultSize
	}
	return []validation.ByteSize{size}
}

// variants returns each variant with its name, and with the task's settings where it has none.
func (a Shared) variants() []variant {
	if len(a.Variants) == 0 {
		return []variant{{Tuning: a.Tuning}}
	}
	variants := slices.Clone(a.Variants)
	if len(variants) == 1 {
		variants = []variant{{}, variants[0]}
	}
	for i := range variants {
		own, inherited := reflect.ValueOf(&variants[i].Tuning).Elem(), reflect.ValueOf(a.Tuning)
		var settings []string
		for j := range own.NumField() {
			if field := own.Field(j); field.IsZero() {
				field.Set(inherited.Field(j))
			} else {
				settings = append(settings, own.Type().Field(j).Tag.Get("arg")+"="+validation.Shown(field))
			}
		}
		variants[i].Name = cmp.Or(variants[i].Name, strings.Join(settings, " "), "the default")
	}
	return variants
}

func (a Shared) series(v variant, size int) seriesPlan {
	extra := a.extra()
	settings := tool.Settings{
		Tool: a.Tool, Seconds: cmp.Or(extra.Number("-D"), a.Duration), Iterations: a.Iterations, Size: size, Bidirectional: a.Bidirectional, Extra: extra,
		QueuePairs: v.QueuePairs, TxDepth: v.TxDepth, Connection: cmp.Or(extra.Value("-c"), v.Connection), MTU: cmp.Or(extra.Number("-m"), v.MTU),
		ConnectionManager: v.RDMACM != nil && *v.RDMACM, RelaxedOrdering: v.RelaxedOrdering, Unbound: v.NUMA != nil && !*v.NUMA,
	}
	if v.Memory != "host" {
		settings.Memory, settings.DMABuf = v.Memory, v.DMABuf != nil && *v.DMABuf
	}
	if a.latency() && !extra.Has("-D") {
		// Only a counted test gives the median and the tail.
		settings.Seconds, settings.Iterations = 0, cmp.Or(a.Iterations, latencyIterations)
	}
	rules := perftest.Rules{Pattern: perftest.Pattern(a.Pattern), Variant: v.Name, ServiceLevel: v.ServiceLevel, TrafficClass: v.TrafficClass}
	switch {
	case len(a.Pairs) > 0:
		rules.Pattern = perftest.Explicit
	case rules.Pattern == perftest.Incast || rules.Pattern == perftest.OneToAll:
		rules.Hub = a.Hub
	case rules.Pattern == perftest.Soak:
		if !extra.Has("-D") {
			settings.Seconds = max(min(soakSeconds, a.Duration/2), (a.Duration+mostSoakRounds-1)/mostSoakRounds)
		}
		rules.SoakRounds = max(2, (a.Duration+settings.Seconds-1)/settings.Seconds)
	}
	rules.Settings = settings
	return seriesPlan{Rules: rules, tuning: v.Tuning, timeout: time.Duration(cmp.Or(a.Timeout, settings.Seconds+30)) * time.Second}
}
