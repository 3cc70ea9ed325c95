package record

import (
	"testing"

	"rdmarun/internal/text/hostlist"
)

func TestPortsFoldOverHostsAndRails(t *testing.T) {
	for _, want := range []string{"node[01-05]/mlx5_[0-7]/1", "n[1-4]/d0/1, n1/d1/1, n9", "a/ib0/1, a/roce1/1, b/ib0/1", "a,n[1-2]"} {
		ids, err := hostlist.Expand(want)
		if got := FoldPorts(ids); got != want || err != nil {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}
