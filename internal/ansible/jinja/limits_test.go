package jinja

import (
	"strings"
	"testing"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

func TestLongLoopsAreStopped(t *testing.T) {
	nearlySpent := &origin{evaluation: &evaluation{steps: maxSteps - 100}}
	failure := python.Catch(func() { nearlySpent.Load(value.Template{Text: "{% for i in range(200) %}{% endfor %}"}) })
	if failure == nil || !strings.Contains(failure.Message, "steps") {
		t.Errorf("got %v, want the limit on steps", failure)
	}
}

func TestBacktrackingIsStopped(t *testing.T) {
	t.Parallel()
	_, err := Environment{}.Evaluate(value.Template{Text: `('a' * 90 ~ '!') is match('(a|aa|a?a)+\\1$')`})
	if err == nil || !strings.Contains(err.Error(), "backtracks too much") {
		t.Errorf("got %v, want the match to be stopped", err)
	}
}
