package inventory_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/inventory"
)

func nestedInventory(t *testing.T) *inventory.Inventory {
	t.Helper()
	inv, problems := load(t, "hosts", "a\nb\n[g1]\nc\nd\n[g3]\ne\n[g0:children]\ng1\n[g1:vars]\nv=g1\n[g3:vars]\nv=g3\n",
		"group_vars/g2.yml", "v: g2", "group_vars/g4/main.yml", "v: g4", "group_vars/g5", "v: g5", "host_vars/x.yml", "v: x", "outside.yml", "v: outside")
	if problems.Err() != nil {
		t.Fatal(problems)
	}
	return inv
}

// describe has each group's hosts in order, and each host's groups and variable v.
func describe(inv *inventory.Inventory) string {
	text := value.JSON(inv.Groups(), "")
	for _, host := range inv.Hosts() {
		v, _ := inv.Variable(host, "v")
		text += fmt.Sprint(" ", host, inv.GroupNames(host), v)
	}
	return text
}

func TestAdditionsKeepOrderAndPrecedence(t *testing.T) {
	base := nestedInventory(t)
	inv, _ := base.With(nil)
	before, _ := inv.Group("ungrouped")
	for _, addition := range []inventory.Addition{
		{Host: "x", Groups: []string{"g5"}},
		{Host: "a", Groups: []string{"g2"}, Parents: []string{"all"}, GroupsOnly: true},
		{Host: "gone", Groups: []string{"g2"}, Parents: []string{"all"}, GroupsOnly: true},
		{Host: "c", Groups: []string{"g3"}, Parents: []string{"g1"}, GroupsOnly: true},
		{Host: "../outside"},
	} {
		if problems := inv.Add([]inventory.Addition{addition}); len(problems) > 0 {
			t.Fatal(problems)
		}
		describe(inv) // so that there are lists to outdate
	}
	const want = `{"all":["b","../outside","e","c","a","x","d"],"ungrouped":["b","../outside"],"g1":["c","d","e"],"g3":["e","c"],"g0":["c","d","e"],"g5":["x"],"g2":["a"]}` +
		`b[ungrouped]<nil>../outside[ungrouped]<nil>e[g0g1g3]g3c[g0g1g3]g3a[g2]g2x[g5]xd[g0g1]g1`
	if got := strings.ReplaceAll(describe(inv), " ", ""); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := fmt.Sprint(before, base.Hosts()); got != "[a b] [a b e c d]" {
		t.Errorf("what was handed out earlier became %s", got)
	}
}

func randomAddition(random *rand.Rand) inventory.Addition {
	addition := inventory.Addition{Host: string("abcdexyz"[random.IntN(8)])}
	group := random.IntN(7)
	if group > 0 {
		addition.Groups = []string{fmt.Sprint("g", group)}
	}
	switch kind := random.IntN(4); {
	case kind == 0:
		addition.Vars = value.NewDict("v", fmt.Sprint("g", group))
	case kind == 1 && group > 0:
		addition.GroupsOnly, addition.Parents = true, []string{"all"}
	case kind == 2 && group > 0:
		addition.GroupsOnly, addition.Parents = true, []string{fmt.Sprint("g", random.IntN(group))} // a lower number closes no cycle
	}
	return addition
}

func TestAdditionsOneByOneAreAsAllAtOnce(t *testing.T) {
	base := nestedInventory(t)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		grown, _ := base.With(nil)
		var made []inventory.Addition
		for range 12 {
			addition := randomAddition(random)
			own := slices.DeleteFunc(slices.Clone(made), func(other inventory.Addition) bool { return other.Host != addition.Host })
			if alone, _ := base.With(own); base.Has(addition, own) != alone.Has(addition, nil) {
				t.Fatalf("seed %d: Has(%v) differs while %v are pending", seed, addition, own)
			}
			made = append(made, addition)
			problems := grown.Add([]inventory.Addition{addition})
			if whole, _ := base.With(made); len(problems) > 0 || describe(grown) != describe(whole) {
				t.Fatalf("seed %d: %v gave %v and\n%s, want\n%s", seed, made, problems, describe(grown), describe(whole))
			}
		}
	}
}
