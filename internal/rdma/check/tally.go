package check

import (
	"cmp"
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/text/hostlist"
)

// A tally sorts items into camps by a setting, the largest camp first. Items
// whose setting is "" are left out.
type tally[T any] struct {
	camps   [][]T
	setting func(T) string
	total   int
}

func count[T any](items []T, setting func(T) string) tally[T] {
	known := lists.Filter(items, func(item T) bool { return setting(item) != "" })
	camps := lists.GroupBy(known, setting)
	slices.SortStableFunc(camps, func(a, b []T) int { return cmp.Compare(len(b), len(a)) })
	return tally[T]{camps: camps, setting: setting, total: len(known)}
}

// countPorts gives each host one vote for each setting it has, so that a host
// with many ports cannot outvote the rest.
func countPorts(ports []*rdma.Port, setting func(*rdma.Port) string) tally[*rdma.Port] {
	voters := lists.GroupBy(ports, func(port *rdma.Port) [2]string { return [2]string{port.Host, setting(port)} })
	return count(lists.Map(voters, func(alike []*rdma.Port) *rdma.Port { return alike[0] }), setting)
}

// usual returns the setting of more than half, or "".
func (t tally[T]) usual() string {
	if t.total == 0 || 2*len(t.camps[0]) <= t.total {
		return ""
	}
	return t.setting(t.camps[0][0])
}

// split reports disagreement without a majority.
func (t tally[T]) split() bool { return len(t.camps) > 1 && t.usual() == "" }

// lines says who has what.
func (t tally[T]) lines(prefix string, host func(T) string) []string {
	return lists.Map(t.camps, func(camp []T) string {
		return fmt.Sprintf("%s%s: %s", prefix, t.setting(camp[0]), hostlist.Fold(lists.Distinct(lists.Map(camp, host))))
	})
}

func portHost(port *rdma.Port) string { return port.Host }
