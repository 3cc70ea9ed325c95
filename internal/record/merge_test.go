package record

import (
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

func TestFindingsMergeUnderOneRule(t *testing.T) {
	// A finding is written "severity problem culprits...". A slash sets a later task's apart.
	for given, want := range map[string]string{
		"warn old a/d/1 / warn new a/d/1":                 "warn a/d/1 (a/d/1: new) new old",
		"fail old a/d/1 / warn new a/d/1":                 "fail a/d/1 (a/d/1: old) old new",
		"warn old a/d/1 / fail new a/d/1":                 "fail a/d/1 (a/d/1: new) new old",
		"warn old a/d/1 / warn new b/d/1":                 "warn a/d/1 (a/d/1: old) old; warn b/d/1 (b/d/1: new) new",
		"warn old a b / warn new a/d/1":                   "warn a b (a, b: old) old new",
		"fail old a b / fail new a/d/1, fail newer b/d/1": "fail a b (a, b: old) old new newer",
		"warn old a / fail new a/d/1":                     "fail a (a/d/1: new) new old",
		"warn old a b / fail new a/d/1":                   "warn a b (a, b: old) old; fail a/d/1 (a/d/1: new) new",
		"warn old a/d/1 a/d/2 / fail new a/d/1":           "warn a/d/1 a/d/2 (a/d/[1-2]: old) old; fail a/d/1 (a/d/1: new) new",
		"fail old a/d/1 / fail new a":                     "fail a/d/1 (a/d/1: old) old; fail a (a: new) new",
		"fail one a, fail two a / fail two a, fail one a": "fail a (a: one) one; fail a (a: two) two",
		"fail one / fail one, fail two":                   "fail (one) one; fail (two) two",
	} {
		var set FindingSet
		for task := range strings.SplitSeq(given, " / ") {
			set.Add(lists.Map(strings.Split(task, ", "), func(text string) Finding {
				words := strings.Fields(text)
				if len(words) == 2 {
					return NewFinding(Severity(words[0]), finding.MemlockLow, words[1], words[1])
				}
				return Accuse(Severity(words[0]), finding.MemlockLow, words[2:], words[1], words[1])
			})...)
		}
		got := strings.Join(lists.Map(set.List, func(f Finding) string {
			return strings.Join(slices.Concat([]string{string(f.Severity)}, f.Named(), []string{"(" + f.Summary + ")"}, f.Evidence), " ")
		}), "; ")
		if got != strings.ReplaceAll(want, "a, b:", FoldPorts([]string{"a", "b"})+":") {
			t.Errorf("%s:\n got %s\nwant %s", given, got, want)
		}
	}
}

func TestTheGapsOfBatchesAddUp(t *testing.T) {
	var set FindingSet
	for _, host := range []string{"a", "b", "a"} {
		f := NewFinding(SeverityInfo, finding.NotChecked, "not checked: PFC", "PFC on "+host)
		f.Gaps = 1
		set.Add(f)
	}
	if len(set.List) != 1 || set.List[0].Gaps != 2 {
		t.Errorf("got %+v", set.List)
	}
}
