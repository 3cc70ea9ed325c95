package history

import (
	"maps"
	"slices"

	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// reading is a port's counters in two runs, on one card.
type reading struct {
	was, is *record.Port
	known   *knownHost
	// restarted is set if the counters are known to have begun again in between.
	restarted bool
}

func (h *History) readings(run *run) (readings []reading) {
	for _, host := range run.Hosts {
		known := h.Hosts[host.Name]
		if known == nil {
			continue
		}
		restarted := false
		if was, is := known.Host.System, host.System; was != nil && is != nil {
			restarted = both(was.BootID, is.BootID) != "" && was.BootID != is.BootID
		}
		for i, j := range record.Predecessors(known.Host.Ports, host.Ports) {
			if j < 0 || swapped(known.Host.Ports[j], host.Ports[i]) {
				continue
			}
			r := reading{was: &known.Host.Ports[j], is: &host.Ports[i], known: known, restarted: restarted}
			// A port's counters are cleared together.
			for name, count := range r.is.Counters {
				r.restarted = r.restarted || count < r.was.Counters[name]
			}
			readings = append(readings, r)
		}
	}
	return readings
}

// rises returns how far the counters rose at the least, and whether one is stuck at its limit.
func (r reading) rises() (rises rdma.Counters, saturated bool) {
	rises, stuck := rdma.Counters(r.is.Counters).Since(r.was.Counters)
	for name, count := range r.is.Counters {
		// Some cards keep their counters through a reboot, so only one that fell is known to be all new.
		if count < r.was.Counters[name] {
			rises[name] = count
		}
	}
	return rises.Risen(), len(stuck) > 0
}

func (h *History) counterRises(run *run) (all []record.CounterRise, saturated []string) {
	for _, r := range h.readings(run) {
		rises, stuck := r.rises()
		if stuck {
			saturated = append(saturated, r.is.ID)
		}
		for _, name := range slices.Sorted(maps.Keys(rises)) {
			all = append(all, record.CounterRise{Port: r.is.ID, Counter: name, Rise: rises[name], Reset: r.restarted})
		}
	}
	return all, saturated
}
