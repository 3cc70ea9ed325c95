package system

import (
	"fmt"
	"strings"
	"testing"

	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/host/standin"
)

const maskingSystemctl = `while case $2 in --*) true ;; *) false ;; esac; do shift; done
case $2 in mask) echo masked >boot ;; unmask) echo disabled >boot ;; daemon-*) echo LoadState=loaded >>unit ;; *) ` + fakeSystemctl + ` ;; esac`

func TestUnits(t *testing.T) {
	const up, down = "ActiveState=active\n", "ActiveState=inactive\n"
	for _, c := range []struct {
		unit, boot, args string
		changed          bool
		actions, failure string
	}{
		{up, "enabled", "daemon_reload: true, daemon_reexec: true", false, "daemon-reload,daemon-reexec", ""},
		{up, "enabled", "name: a", false, "", ""},
		{down + "LoadState=not-found\n", "", "name: a, state: started, daemon_reload: true", true, "daemon-reload,start", ""},
		{down + "LoadState=not-found\n", "", "name: a, state: started", false, "", "Could not find"},
		{down + "LoadState=not-found\n", "", "name: a, state: stopped, masked: true", true, "mask", ""},
		{down, "masked", "name: a, masked: false, enabled: true, state: started", true, "unmask,enable,start", ""},
		{up, "enabled", "name: a, masked: true, enabled: false, state: stopped, force: true", true, "--force disable,stop,--force mask", ""},
		{down, "masked", "name: a, masked: true, enabled: false, state: stopped", false, "", ""},
		{down, "masked-runtime", "name: a, masked: false", true, "--runtime unmask", ""},
		{up, "enabled", "unit: a, state: restarted, no_block: true, scope: user", true, "--no-block --user restart", ""},
		{"", "disabled", "name: a, enabled: true, scope: global", true, "--global enable", ""},
		{down, "", "name: a, masked: true, state: started", false, "", "neither started nor enabled"},
		{down, "", "state: started", false, "", "need a name"},
	} {
		m := standin.New(t, map[string]string{"systemctl": maskingSystemctl})
		m.Write("unit", c.unit)
		m.Write("boot", c.boot)
		m.CheckMode = true
		foreseen, _ := moduletest.Run(t, systemdModule(), m.Host, "{"+c.args+"}")
		m.CheckMode = false
		result, err := moduletest.Run(t, systemdModule(), m.Host, "{"+c.args+"}")
		got := strings.Join(m.Calls("start", "stop", "restart", "enable", "disable", "mask", "unmask", "daemon-reload", "daemon-reexec"), ",")
		got = strings.NewReplacer("systemctl --no-ask-password ", "", " -- a", "").Replace(got)
		if got != c.actions || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s: did %q with the error %v, want %q and %q", c.args, got, err, c.actions, c.failure)
		}
		if err == nil && (result.Changed != c.changed || foreseen.Changed != c.changed) {
			t.Errorf("%s: changed is %v, and %v in check mode", c.args, result.Changed, foreseen.Changed)
		}
	}
}
