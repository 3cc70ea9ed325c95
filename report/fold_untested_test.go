package report

import (
	"testing"

	"rdmarun/internal/record"
)

func TestUntestedPortsFoldOverTheirPartners(t *testing.T) {
	remarks := FoldUntestedBriefly([]record.Untested{
		{Port: "n1/d0/1", Reason: "no partner: round 1, n1/d0/1 to n8/d0/1: n8 failed", NoPartner: true},
		{Port: "n2/d0/1", Reason: "no partner: round 2, n9/d0/1 to n2/d0/1: n9 failed", NoPartner: true},
		{Port: "n3/d0/1", Reason: "round 1, n3/d0/1 to n8/d0/1: timed out"},
		{Port: "n4/d0/1", Reason: "round 1, n4/d0/1 to n9/d0/1: timed out"},
		{Port: "n5/d0/1", Reason: "round 1, n5/d0/1 to n9/d0/1: no TCP port is free"},
	})
	if len(remarks) != 3 || remarks[1].Line() != "n[3-4]/d0/1: round 1, n3/d0/1 to n8/d0/1: timed out (and likewise with other partners)" {
		t.Errorf("got %q", remarks)
	}
}
