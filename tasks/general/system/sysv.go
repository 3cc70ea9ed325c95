package system

import (
	_ "embed"
	"fmt"
	"strings"

	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// sysv manages init scripts through service, and chkconfig or update-rc.d.
type sysv struct{ serviceArgs }

const hasChkconfig = "command -v chkconfig >/dev/null"

func (s sysv) control(action string) string {
	name := transport.Quote(s.Name)
	switch {
	case action == "enable":
		return fmt.Sprintf("if %s; then chkconfig --add %[2]s && chkconfig %[2]s on; else update-rc.d %[2]s defaults && update-rc.d %[2]s enable; fi", hasChkconfig, name)
	case action == "disable":
		return fmt.Sprintf("if %s; then chkconfig %[2]s off; else update-rc.d %[2]s disable; fi", hasChkconfig, name)
	case action == "restart" && s.Sleep > 0:
		return fmt.Sprintf("%s && sleep %d && %s", s.control("stop"), s.Sleep, s.control("start"))
	}
	words, _ := script.Split(s.Arguments) // Validate has seen that it splits
	return "init_script " + transport.Quote(append([]string{s.Name, action}, words...)...)
}

//go:embed sysv.sh
var initScript script.File

func (s sysv) observation() string {
	text := script.Section("status") + s.control("status") + " 2>&1\nsay code $?\n"
	if s.Pattern != "" {
		text += script.Section("processes") + "ps -eww -o args || exit\n"
	}
	if s.Enabled != nil {
		text += transport.Quote("starts_at_boot", s.Name) + " && say enabled\n"
	}
	return text
}

func (s sysv) status(said answer.Answer) (serviceStatus, error) {
	output, code := said.Line("status"), said.Text("code")
	status := serviceStatus{exists: !strings.Contains(output, "unrecognized service"), activity: "stopped", boot: "disabled"}
	// The LSB's codes: 0 is running, 1 to 3 are dead or stopped, and the rest unknown.
	switch {
	case s.Pattern != "":
		status.running = strings.Contains(said.Text("processes"), s.Pattern)
	case !status.exists || s.State == "":
	case strings.Contains(strings.ToLower(output), "usage:") || len(code) != 1 || code > "3":
		return status, fmt.Errorf("cannot tell whether %s is running, so give pattern: status ended with %s: %.500s", s.Name, code, output)
	default:
		status.running = code == "0" && !strings.Contains(output, "not running") && !strings.Contains(output, "is stopped")
	}
	if status.running {
		status.activity = "running"
	}
	if status.enabled = said.Has("enabled"); status.enabled {
		status.boot = "enabled"
	}
	status.stopped, status.disabled = !status.running, !status.enabled
	return status, nil
}
