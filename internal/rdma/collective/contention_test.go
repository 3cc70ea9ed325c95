package collective

import (
	"math/rand/v2"
	"slices"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// shareOfUplinks is what a group's ring gets of the links between leaves, beside the others of its round.
func (w *world) shareOfUplinks(leaves map[*Host]int, uplinks int) float64 {
	crossings := func(g Group) (from []int) {
		for i, h := range g.Hosts {
			if leaves[h] != leaves[g.Hosts[(i+1)%len(g.Hosts)]] {
				from = append(from, leaves[h])
			}
		}
		return from
	}
	leaving, share := map[int]int{}, 1.0
	for _, leaf := range lists.FlatMap(w.round.Groups, crossings) {
		leaving[leaf]++
	}
	for _, leaf := range crossings(w.Group) {
		share = min(share, float64(uplinks)/float64(leaving[leaf]))
	}
	return share
}

func TestPairsThatMeetOnUnknownUplinks(t *testing.T) {
	const cases = 200
	random, misled := rand.New(rand.NewPCG(16, 2)), 0
	for i := range cases {
		perLeaf := 4 << random.IntN(3)
		hosts, uplinks, leaves := cluster(perLeaf*(2+random.IntN(6)), 0), max(1, perLeaf>>(1+random.IntN(3))), map[*Host]int{}
		for place, index := range random.Perm(len(hosts)) {
			leaves[hosts[index]] = place / perLeaf
		}
		s, slow := New(hosts, Rules{Collective: "all_reduce"}), []string{"", "n3"}[i%2]
		rounds, _ := play(s, func(w *world) {
			if w.share = w.shareOfUplinks(leaves, uplinks); w.has(slow) && w.Scope != Alone {
				w.share = min(w.share, 0.6)
			}
		})
		findings, _ := s.Conclude(nil, nil)
		named := lists.FlatMap(findings, func(f record.Finding) []string { return f.Hosts })
		suspects := lists.FlatMap(lists.Filter(findings, record.Finding.Fails), func(f record.Finding) []string { return lists.Map(f.Suspects, record.HostOf) })
		if slow == "" && (len(named) > 0 || len(findings) > 3) || slow != "" && !slices.Contains(slices.Concat(named, suspects), slow) || rounds > 8 {
			t.Errorf("case %d: %d hosts, %d on a leaf with %d uplinks, %d rounds: %q", i, len(hosts), perLeaf, uplinks, rounds, summaries(findings))
		}
		if slices.ContainsFunc(named, func(name string) bool { return name != slow }) {
			misled++
		}
	}
	// Where there is a round for only one control, it may fall on the host that is really slow.
	if misled > cases/100 {
		t.Errorf("a healthy host was named beside the slow one in %d cases", misled)
	}
}

func TestWhatIsSlowAloneIsNoContention(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 3))
	for name, c := range map[string]struct {
		slow  func(*world) bool
		named int
	}{
		"hosts": {func(w *world) bool { return w.has("n3", "n9") && w.Scope != Alone }, 2},
		"paths": {func(w *world) bool {
			return w.Scope == Pair && (w.has("n2") && w.has("n3") || w.has("n8") && w.has("n9"))
		}, 0},
	} {
		for range 20 {
			s := New(cluster(16, 0), Rules{Collective: "all_reduce"})
			play(s, func(w *world) {
				if c.slow(w) {
					w.share = 0.2 + 0.2*random.Float64()
				}
			})
			findings, _ := s.Conclude(nil, nil)
			if lists.Count(findings, record.Finding.Fails) != 2 || lists.Count(findings, record.Finding.NamesHosts) != c.named {
				t.Errorf("%s: %q", name, summaries(findings))
			}
		}
	}
}
