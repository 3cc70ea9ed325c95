package system

import (
	"fmt"
	"strings"
	"testing"

	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/host/standin"
)

const fakeSystemctl = `case $2 in
show) cat unit ;;
is-enabled) cat boot ;;
enable|disable) [ -e stuck ] || echo "${2}d" >boot ;;
stop) [ -e stuck ] || printf 'ActiveState=inactive\nSubState=dead\n' >>unit ;;
*) [ -e stuck ] || printf 'ActiveState=active\nSubState=running\n' >>unit ;;
esac`

func TestSystemd(t *testing.T) {
	const up, down, looping = "ActiveState=active\n", "ActiveState=inactive\n", "ActiveState=activating\nSubState=auto-restart\n"
	for _, c := range []struct {
		unit, boot, args string
		stuck            bool
		actions, failure string
	}{
		{down, "disabled", "state: started, enabled: true", false, "enable start", ""},
		{up, "enabled", "state: started, enabled: true", false, "", ""},
		{up, "enabled", "state: stopped, enabled: false", false, "disable stop", ""},
		{up, "enabled", "state: restarted", false, "restart", ""},
		{up, "enabled", "state: reloaded", false, "reload", ""},
		{down, "enabled", "state: reloaded", false, "start", ""},
		{up, "static", "enabled: true", false, "", ""},
		{up, "enabled-runtime", "enabled: true", false, "enable", ""},
		{up + "UnitFileState=enabled\n", "alias", "enabled: true", false, "", ""},
		{down + "Type=oneshot\nResult=success\n", "", "state: started", true, "start", ""},
		{looping, "", "state: stopped", false, "stop", ""},
		{looping, "", "state: started", true, "start", "is not running after"},
		{up, "", "state: stopped", true, "stop", "did not stop"},
		{up, "disabled", "enabled: true", true, "enable", "still disabled"},
		{down + "LoadState=not-found\n", "", "state: started", false, "", "Could not find"},
		{"Failed to connect to bus\n", "", "state: stopped", false, "", "Failed to connect"},
	} {
		m := standin.New(t, map[string]string{"systemctl": fakeSystemctl})
		m.Write("unit", c.unit)
		m.Write("boot", c.boot)
		if c.stuck {
			m.Write("stuck", "")
		}
		args := `{use: systemd, name: "it's $(x)", ` + c.args + "}"
		m.CheckMode = true
		foreseen, _ := moduletest.Run(t, serviceModule(), m.Host, args)
		m.CheckMode = false
		result, err := moduletest.Run(t, serviceModule(), m.Host, args)
		got := strings.Join(m.Calls("start", "stop", "restart", "reload", "enable", "disable"), " ")
		got = strings.NewReplacer("systemctl --no-ask-password ", "", " -- it's $(x)", "").Replace(got)
		if got != c.actions || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%q, %s: did %q with the error %v, want %q and %q", c.unit, c.args, got, err, c.actions, c.failure)
		}
		if want := c.actions != ""; err == nil && (result.Changed != want || foreseen.Changed != want) {
			t.Errorf("%q, %s: changed is %v, and %v in check mode", c.unit, c.args, result.Changed, foreseen.Changed)
		}
	}
}

func TestServiceReloadsTheDaemonFirst(t *testing.T) {
	m := standin.New(t, map[string]string{"systemctl": `case $* in *daemon-reload*) printf 'LoadState=loaded\n' >>unit; exit ;; esac
` + fakeSystemctl})
	m.Write("unit", "ActiveState=inactive\nLoadState=not-found\n")
	m.Write("boot", "disabled")
	result, err := moduletest.Run(t, serviceModule(), m.Host, "{name: new, state: started, daemon_reload: true}")
	calls := m.Calls("daemon-reload", "start")
	if err != nil || !result.Changed || len(calls) != 2 || !strings.Contains(calls[0], "daemon-reload") {
		t.Errorf("did %q, with the error %v", calls, err)
	}
}

func TestInitScripts(t *testing.T) {
	m := standin.New(t, map[string]string{
		"service": `case $1,$2 in
gone,*) echo "gone: unrecognized service"; exit 1 ;;
mute,status) echo "Usage: mute start|stop"; exit 2 ;;
*,status) [ -e running ] || exit 3 ;;
*,stop) rm running ;;
*) : >running ;;
esac`,
		"chkconfig": `case $2 in on) : >boot ;; off) rm boot ;; "") [ -e boot ] ;; esac`,
		"ps":        `[ ! -e running ] || echo /usr/sbin/muted`,
	})
	for _, c := range []struct{ args, calls, failure string }{
		{"name: a, state: started, enabled: true, args: \"'x;y'\"", "chkconfig a on,service a start x;y", ""},
		{"name: a, state: started, enabled: true", "", ""},
		{"name: a, state: restarted", "service a restart", ""},
		{"name: mute, state: started", "", "give pattern"},
		{"name: mute, state: stopped, pattern: muted, enabled: false", "chkconfig mute off,service mute stop", ""},
		{"name: gone, state: started", "", "Could not find"},
		{"name: --status-all, state: started", "", "not the name of one service"},
	} {
		_, err := moduletest.Run(t, serviceModule(), m.Host, "{use: sysvinit, "+c.args+"}")
		got := strings.Join(m.Calls("on", "off", "start", "stop", "restart"), ",")
		if got != c.calls || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s: did %q with the error %v, want %q and %q", c.args, got, err, c.calls, c.failure)
		}
	}
}
