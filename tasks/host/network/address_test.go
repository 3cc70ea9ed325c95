package network

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
)

func TestAnAddressFollowsFromTheNameAlone(t *testing.T) {
	for _, c := range []struct{ name, subnet, want string }{
		{"gpu017", "10.10.0.0/16", "[10.10.0.17/16]"},
		{"gpu300.dc2.example", "10.10.0.0/16", "[10.10.1.44/16]"},
		{"r2-n08-ib", "10.10.4.0/16", "[10.10.4.8/16]"},
		{"192.0.2.7", "10.10.0.0/24", "[10.10.0.7/24]"},
		{"n17", "fd00::/64", "[fd00::11/64]"},
		{"n0", "10.10.0.0/24", "the subnet itself"},
		{"n255", "10.10.0.0/24", "broadcast"},
		{"n256", "10.10.0.0/24", "does not fit"},
		{"n9999999999", "10.0.0.0/8", "does not fit"},
		{"login.dc2", "10.10.0.0/24", "has no number"},
	} {
		addresses, err := Request{Rail: Rail{Subnet: c.subnet}}.addresses(c.name, nil)
		contains(t, fmt.Sprint(c.name, addresses, err), c.want)
	}
	addresses, err := Request{Rail: Rail{Subnet: "10.10.0.0/24"}}.addresses("gpu017", new(4))
	same(t, fmt.Sprint(addresses, err), "[10.10.0.4/24] <nil>")
}

func TestHostsWithOneNumberAreNeverPassedOverInSilence(t *testing.T) {
	for _, c := range []struct {
		name, variables string
		isNew           bool
		want            string
	}{
		{"gpu2", "ansible_play_hosts_all: [gpu1, gpu2, cpu01]", true, `"" <nil>`},
		{"gpu1", "ansible_play_hosts_all: [gpu1, gpu2, cpu01]", false, `"" the number in this host's name, 1, is also that of cpu01, so`},
		{"gpu1", "ansible_play_hosts_all: [gpu1, gpu2]", true, `the same subnet" <nil>`},
		{"gpu1", "ansible_play_hosts_all: [gpu1], ansible_limit: gpu1", true, "the limit may be hiding"},
		{"gpu1", "ansible_play_hosts_all: [gpu1], ansible_limit: gpu1", false, `"" <nil>`},
	} {
		variables := moduletest.YAML(t, "{groups: {all: [gpu1, gpu2, cpu01]}, "+c.variables+"}")
		warning, err := checkNamesakes(&module.Host{Name: c.name, Memo: &module.Memo{}, Variables: moduletest.Variables(variables)}, c.isNew)
		contains(t, fmt.Sprintf("%q %v", warning, err), c.want)
	}
}

func TestARunGivesAnAddressOnce(t *testing.T) {
	memo := &module.Memo{}
	give := func(host, address string) string {
		return fmt.Sprint(reserve(&module.Host{Name: host, Memo: memo}, "ib0", []netip.Prefix{netip.MustParsePrefix(address)}))
	}
	same(t, give("a", "10.0.0.1/24")+give("a", "10.0.0.1/24"), "<nil><nil>")
	same(t, give("b", "10.0.0.1/16"), "this run also gives 10.0.0.1 to ib0 of a")
	same(t, give("a", "10.0.0.2/24")+give("b", "10.0.0.1/24"), "<nil><nil>")
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
