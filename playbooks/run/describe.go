package run

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/record"
)

// The record keeps this much of what a host says.
const (
	tailLines, tailBytes = 40, 8 << 10
	labelRunes           = 120
)

// describe turns an outcome into what the operator sees.
func (t *taskRun) describe(h *host, o *outcome, took time.Duration) record.TaskResult {
	result := record.TaskResult{Host: h.name, Status: o.status(), Seconds: took.Seconds()}
	if o.hidden {
		if o.state >= failed {
			result.Message = "no_log hides the details"
		}
		return result
	}
	result.Message = t.message(o)
	result.Warnings = lists.Distinct(lists.Map(o.warnings, t.secrets.Hide))
	if t.plan.Settings.Verbosity > 0 && !t.task.Implicit {
		result.Output = t.shown(value.JSON(o.result, "  "))
	} else {
		result.Output = t.failureOutput(o)
	}
	for _, diff := range o.diffs {
		result.Diff += t.secrets.hiddenDiff(diff)
	}
	return result
}

// message is the module's own, or for a loop a line for each item worth one.
func (t *taskRun) message(o *outcome) string {
	if o.items == nil {
		return t.shown(o.message)
	}
	var lines []string
	for _, item := range o.items {
		text := t.shown(item.message)
		switch {
		case item.state == failed:
			text = "failed: " + text
		case item.changed:
			text = cmp.Or(text, "changed")
		}
		if text != "" {
			lines = append(lines, t.heading(item)+" "+text)
		}
	}
	return strings.Join(lines, "\n")
}

func (t *taskRun) heading(item *outcome) string {
	label := []rune(strings.Join(strings.Fields(t.secrets.Hide(item.label)), " "))
	if len(label) > labelRunes {
		label = append(label[:labelRunes], '…')
	}
	return fmt.Sprintf("(item=%s)", string(label))
}

// failureOutput returns the last of what a failed command printed.
func (t *taskRun) failureOutput(o *outcome) string {
	if o.state < failed {
		return ""
	}
	var parts []string
	for _, item := range o.items {
		if output := t.failureOutput(item); output != "" {
			parts = append(parts, t.heading(item), output)
		}
	}
	for _, stream := range []string{"stdout", "stderr"} {
		v, _ := o.result.Get(stream)
		if text, _ := v.(string); strings.TrimSpace(text) != "" {
			parts = append(parts, tail(t.secrets.Hide(text)))
		}
	}
	return strings.Join(parts, "\n")
}

func tail(text string) string {
	text = strings.TrimRight(text, "\r\n")
	lines := strings.Split(text[max(0, len(text)-tailBytes):], "\n")
	kept := strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
	if len(kept) < len(text) {
		return "…\n" + strings.ToValidUTF8(kept, "")
	}
	return kept
}

func unified(diff module.Diff) string {
	return udiff.Unified("before: "+diff.Name, "after: "+diff.Name, diff.Before, diff.After)
}
