package hostlist

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"login":                        "login",
		"n[8:11]":                      "n8 n9 n10 n11",
		"n[08:10].ib":                  "n08.ib n09.ib n10.ib",
		"n[:2]":                        "n0 n1 n2",
		"n[1:8:3]":                     "n1 n4 n7",
		"n[1:2:9223372036854775807]":   "n1",
		"r[y:B]":                       "ry rz rA rB",
		"r[a:e:2]":                     "ra rc re",
		"r[a:b]n[1:2]":                 "ran1 ran2 rbn1 rbn2",
		"n[01-03,07],login, gpu[9-10]": "n01 n02 n03 n07 login gpu9 gpu10",
	} {
		if got, err := Expand(pattern); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gave %v, %v; want %s", pattern, got, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for pattern, want := range map[string]string{
		"n[1:3": "brackets", "n1]": "brackets", "n[]": "not a range", "n[1:]": "not a range", "n[a:5]": "not a range", "n[-1:2]": "not a range",
		"n[5:1]": "comes after", "n[f:a]": "comes after", "n[01:100]": "same number of digits", "n[1:04]": "same number of digits",
		"n[1:4:0]": "stride", "n[1:4:1:1]": "stride",
		"n[0:9223372036854775807]": "limit", "n[1:999][1:999][1:999]": "limit", "n[1-60000,1-60000]": "limit", "a[1:60000],b[1:60000]": "limit",
	} {
		if _, err := Expand(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want an error with %q", pattern, err, want)
		}
	}
}

func TestFold(t *testing.T) {
	for names, want := range map[string]string{
		"":                                   "",
		"n1 n1":                              "n1",
		"node02 login1 node01 node03 node07": "login1,node[01-03,07]",
		"n9 n10 n11":                         "n[9-11]",
		"n099 n100":                          "n[099-100]",
		"n1 n01 n02":                         "n[01,1,02]",
		"r1n1 r1n2 r2n1 r2n2 r3n1":           "r[1-2]n[1-2],r3n1",
		"n1/mlx5_0/1 n2/mlx5_0/1":            "n[1-2]/mlx5_0/1",
		"10.0.0.1 10.0.0.2 fe80::1 fe80::2":  "10.0.0.[1-2],fe80::1,fe80::2",
	} {
		if got := Fold(strings.Fields(names)); got != want {
			t.Errorf("%s gave %s, want %s", names, got, want)
		}
	}
}

func randomNames(random *rand.Rand) []string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	names := make([]string, random.IntN(60))
	base := []int{0, 7, 97}[random.IntN(3)]
	for i := range names {
		names[i] = pick("n", "n", "", "gpu-", "n99999999999999999999x")
		for range 1 + random.IntN(2) {
			names[i] += fmt.Sprintf("%0*d", 1+random.IntN(2), base+random.IntN(5)) + pick("", "", ".", "p")
		}
	}
	return names
}

func TestExpandUndoesFold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		names := randomNames(random)
		got, err := Expand(Fold(names))
		slices.Sort(got)
		if want := slices.Compact(slices.Sorted(slices.Values(names))); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v folded to %s, which gave %v, %v", want, Fold(names), got, err)
		}
	}
}

func TestCompare(t *testing.T) {
	ordered := []string{"", "2", "10", "n", "n01", "n1", "n1a", "n2", "n10", "n10p2", "n10p10", "n99999999999999999999", "n-1", "node1"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := Compare(a, b); got < 0 != (i < j) || got == 0 != (i == j) {
				t.Errorf("Compare(%q, %q) = %d", a, b, got)
			}
		}
	}
}

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"n[01-04,07]", "r[a:c]n[0:8:2]", "a,b[1:2].x", "n[1-99999999999]", "n[[1]", "[:3]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := Expand(pattern)
		if len(names) > Limit {
			t.Fatalf("%q gave %d names", pattern, len(names))
		}
		if err != nil || len(names) > 1000 {
			return
		}
		again, err := Expand(Fold(names))
		slices.Sort(names)
		if slices.Sort(again); err != nil || !slices.Equal(slices.Compact(names), again) {
			t.Errorf("%q folds to %q, which gives %q, %v", pattern, Fold(names), again, err)
		}
	})
}
