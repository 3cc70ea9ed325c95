package inventory_test

import (
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/hostlist"
	"rdmarun/inventory"
)

const racks = "gpu:\n  hosts:\n    gpu[01:12]:\ncpu:\n  hosts:\n    cpu[1:4]:\nrest:\n  hosts:\n    r[1:2]n[1:2]:\n"

func TestPatternsBeyondAnsible(t *testing.T) {
	inv, _ := load(t, "hosts", racks, "failed", "gpu03\r\n\r\n# mended\ncpu[1-2] # both\n")
	for _, c := range []struct{ pattern, hosts, unmatched string }{
		{"gpu[01-02,07]", "gpu01 gpu02 gpu07", ""},
		{"cpu[1-2]", "cpu1 cpu2", ""},
		{"cpu[1:2]", "cpu2 cpu3", ""},
		{"cpu:!cpu[2,4]", "cpu1 cpu3", ""},
		{"gpu[11-14]", "gpu11 gpu12", "gpu[13-14]"},
		{"gpu[1-2]", "", "gpu[1-2]"},
		{"r[1-2]n1,cpu1", "r1n1 r2n1 cpu1", ""},
		{"r1n[1:2]", "r1n1 r1n2", ""},
		{"r[1-2]*2", "r1n2 r2n2", ""},
		{"cpu,gpu01:!cpu[1-3]", "cpu4 gpu01", ""},
		{`~(?:cpu)\d{1,2}$:&*4`, "cpu4", ""},
		{`all:!~gpu:!~^r1?n?\d`, "cpu1 cpu2 cpu3 cpu4", ""},
		{`~cpu1|gpu01`, "gpu01 cpu1", ""},
		{`~cpux*1,~cpuy{0}2,~(?i)CPU3,~c(?=p)pu4,~pu1`, "cpu1 cpu2 cpu3 cpu4", "~pu1"},
		{"@failed,!cpu1", "gpu03 cpu2", ""},
		{"cpu1,cpux,!typo", "cpu1", "cpux typo"},
	} {
		hosts, parts, err := inv.Match(c.pattern)
		unmatched := lists.Map(parts, func(u inventory.Unmatched) string { return u.Name })
		if err != nil || strings.Join(hosts, " ") != c.hosts || strings.Join(unmatched, " ") != c.unmatched {
			t.Errorf("%s gave %v, unmatched %v, %v; want [%s], unmatched [%s]", c.pattern, hosts, unmatched, err, c.hosts, c.unmatched)
		}
	}
}

func TestFoldedHostsCanBePasted(t *testing.T) {
	inv, _ := load(t, "hosts", racks)
	for stride := 1; stride < 6; stride++ {
		var want []string
		for chunk := range slices.Chunk(inv.Hosts(), stride) {
			want = append(want, chunk[:min(len(chunk), 2)]...)
		}
		got, _, err := inv.Match(hostlist.Fold(want))
		if slices.Sort(got); err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s gave %v, %v", hostlist.Fold(want), got, err)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	inv, _ := load(t, "hosts", racks, "none", "# all mended\n")
	for pattern, want := range map[string]string{
		" , ":           "empty",
		"gpu:! gpu01":   "a name must follow !",
		"~gpu(":         "parsing regexp",
		"cpu[4]":        "only 4 hosts",
		"cpu[-5]":       "only 4 hosts",
		"gpu[01:04]":    "write gpu[01-04] for the names",
		"gpu[04-01]":    "comes after",
		"x[1-99999999]": "limit",
		"@missing":      "cannot read missing",
		"@none":         "names no hosts",
	} {
		if hosts, _, err := inv.Match(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want an error with %q", pattern, hosts, err, want)
		}
	}
}
