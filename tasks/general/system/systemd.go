package system

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type systemd struct {
	serviceArgs
	// options are more words for systemctl.
	options []string
}

func (s systemd) control(action string) string {
	return s.systemctl(action, "--", s.Name)
}

func (s systemd) systemctl(words ...string) string {
	return transport.Quote(slices.Concat([]string{"systemctl", "--no-ask-password"}, s.options, words)...)
}

func (s systemd) observation() string {
	text := script.Section("show") + s.control("show") + " 2>&1\n"
	if s.Enabled != nil {
		text += script.Section("boot") + s.control("is-enabled") + " 2>/dev/null\n"
	}
	return text
}

func (s systemd) status(said answer.Answer) (serviceStatus, error) {
	unit := script.Pairs(said.Text("show"), "=")
	active, sub := unit["ActiveState"], unit["SubState"]
	if active == "" {
		return serviceStatus{}, fmt.Errorf("systemctl cannot tell the state of %s: %.500s", s.Name, said.Line("show"))
	}
	status := serviceStatus{
		// A unit whose file is gone may still be running.
		exists:   unit["LoadState"] != "not-found" || active != "inactive",
		running:  slices.Contains([]string{"active", "reloading", "refreshing", "activating"}, active) && !strings.HasPrefix(sub, "auto-restart"),
		stopped:  active == "inactive" || active == "failed",
		ranOnce:  unit["Type"] == "oneshot" && unit["Result"] == "success" && unit["ConditionResult"] != "no",
		activity: active + " (" + sub + ")", properties: sortedDict(unit),
	}
	// For an init script, is-enabled asks the distribution's tool, and says so first.
	if words := strings.Fields(said.Text("boot")); len(words) > 0 {
		status.boot = words[len(words)-1]
	}
	if status.boot == "" || status.boot == "alias" {
		status.boot = unit["UnitFileState"]
	}
	switch status.boot {
	case "enabled":
		status.enabled = true
	case "static", "generated", "transient":
		status.enabled, status.disabled = true, true
		if s.Enabled != nil && !*s.Enabled {
			status.warnings = append(status.warnings, fmt.Sprintf("%s is %s: it cannot be disabled, and starts whenever another unit wants it", s.Name, status.boot))
		}
	case "indirect":
		status.disabled, status.indirect = true, true
	default:
		status.disabled = true
	}
	if s.Arguments != "" || s.Pattern != "" || s.Sleep != 0 {
		status.warnings = append(status.warnings, "arguments, pattern and sleep have no effect with systemd")
	}
	return status, nil
}
