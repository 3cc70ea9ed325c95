package source

import (
	"errors"
	"fmt"
	"testing"
)

func TestDetailQuotesTheLineButNoPassword(t *testing.T) {
	file := &File{Path: "hosts.yaml", Text: "all:\r\n  host: n1\r\n  ansible_become_password: hunter2\r\n"}
	for want, problem := range map[string]Problem{
		"hosts.yaml:2:3: odd\n    2 |   host: n1\n      |   ^\n      mend it": {At: Position{file, 2, 3}, Message: "odd", Hint: "mend it"},
		"hosts.yaml:3: odd\n    3 |   ansible_become_password: ********":      {At: Position{file, 3, 0}, Message: "odd"},
		"hosts.yaml: odd": {At: Position{File: file}, Message: "odd"},
		"odd":             {Message: "odd"},
	} {
		if got := problem.Detail(); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestProblemsAreGatheredInFileOrder(t *testing.T) {
	file := &File{Path: "f"}
	var problems Problems
	problems.Add(Position{file, 1, 1}, nil)
	problems.Warnf(Position{file, 9, 1}, "late")
	if problems.Err() != nil {
		t.Error("a warning is an error")
	}
	for range 2 {
		problems.Add(Position{file, 5, 1}, errors.New("plain"))
		problems.Add(Position{file, 7, 1}, fmt.Errorf("wrapped: %w", Problem{At: Position{file, 2, 4}, Message: "placed"}))
	}
	if got, want := fmt.Sprint(problems.Sorted().Err()), "f:2:4: placed; f:5:1: plain; f:9:1: late"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"src", "dest", "mode", "rdma_perftest", "when"}
	for name, want := range map[string]string{"scr": "src", "Dest": "dest", "rdma_preftst": "rdma_perftest", "whne": "when", "path": "", "name": "", "x": ""} {
		if want != "" {
			want = fmt.Sprintf("did you mean %q?", want)
		}
		if got := Suggest(name, known); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
