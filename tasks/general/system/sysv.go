package system

import (
	"fmt"
	"strings"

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

// initScript is defined for both control and observation.
const initScript = `init_script() {
	if command -v service >/dev/null; then service "$@"
	elif [ -x "/etc/init.d/$1" ]; then "/etc/init.d/$@"
	else echo "$1: unrecognized service" >&2; return 1; fi
}
`

func (s sysv) observation() string {
	text := script.Heading("status") + s.control("status") + " 2>&1\ncode=$?\n" + script.Heading("code") + "printf %s $code\n"
	if s.Pattern != "" {
		text += script.Heading("processes") + "ps -eww -o args || exit\n"
	}
	if s.Enabled != nil {
		text += script.Heading("boot") + fmt.Sprintf(`if %s; then chkconfig %[2]s >/dev/null 2>&1 && printf enabled
else for link in /etc/rc[2345].d/S[0-9][0-9]%[2]s; do [ -e "$link" ] && printf enabled && break; done; fi
`, hasChkconfig, transport.Quote(s.Name))
	}
	return text
}

func (s sysv) status(sections map[string]string) (serviceStatus, error) {
	said, code := strings.TrimSpace(sections["status"]), sections["code"]
	status := serviceStatus{exists: !strings.Contains(said, "unrecognized service"), activity: "stopped", boot: "disabled"}
	// The LSB's codes: 0 is running, 1 to 3 are dead or stopped, and the rest unknown.
	switch {
	case s.Pattern != "":
		status.running = strings.Contains(sections["processes"], s.Pattern)
	case !status.exists || s.State == "":
	case strings.Contains(strings.ToLower(said), "usage:") || len(code) != 1 || code > "3":
		return status, fmt.Errorf("cannot tell whether %s is running, so give pattern: status ended with %s: %.500s", s.Name, code, said)
	default:
		status.running = code == "0" && !strings.Contains(said, "not running") && !strings.Contains(said, "is stopped")
	}
	if status.running {
		status.activity = "running"
	}
	if status.enabled = sections["boot"] == "enabled"; status.enabled {
		status.boot = "enabled"
	}
	status.stopped, status.disabled = !status.running, !status.enabled
	return status, nil
}
