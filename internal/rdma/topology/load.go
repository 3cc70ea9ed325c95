package topology

import (
	"maps"
	"math"
	"slices"

	"rdmarun/internal/lists"
)

// Load is a switch port's PortXmitData and PortXmitWait, or their rises.
type Load struct{ Sent, Wait uint64 }

// Loads joins the counts of a subnet's switch ports. waits comes with reading, and lacks the zeros.
func (s *Subnet) Loads(sent, waits map[End]uint64, reading *Reading) map[End]Load {
	loads, switches := map[End]Load{}, s.Switches()
	for end, words := range sent {
		if node := s.Nodes[end.GUID]; node != nil && reading.covers(node, switches) {
			loads[end] = Load{words, waits[end]}
		}
	}
	return loads
}

// Rises leaves out the ports whose counters were unread, reset or saturated.
func Rises(before, after map[End]Load) map[End]Load {
	rises := map[End]Load{}
	for end, now := range after {
		if was, known := before[end]; known && now.Sent >= was.Sent && now.Wait >= was.Wait && was.Wait != math.MaxUint32 {
			rises[end] = Load{now.Sent - was.Sent, now.Wait - was.Wait}
		}
	}
	return rises
}

// Facing returns the switch port that a station is cabled to.
func (r *Routes) Facing(s Station) End { return End{r.switches[s.Switch].guid, s.switchPort} }

// Between returns the hops that the tables give for traffic among these ports.
func (r *Routes) Between(ports []string) []Hop {
	sources, taken := map[int]bool{}, map[int]bool{}
	var stations []Station
	for _, id := range ports {
		if station, placed := r.Stations[id]; placed {
			stations, sources[station.Switch] = append(stations, station), true
		}
	}
	var path []int
	for source := range sources {
		for _, station := range stations {
			var leads bool
			if path, leads = r.AppendPath(path[:0], source, station); leads {
				for _, hop := range path {
					taken[hop] = true
				}
			}
		}
	}
	return lists.Map(slices.Sorted(maps.Keys(taken)), func(hop int) Hop { return r.Hops[hop] })
}
