package tune

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
)

// The last file to be read wins, and letters sort after digits.
const (
	limitsFile  = "/etc/security/limits.d/zz-rdmarun-tune.conf"
	managerFile = "/etc/systemd/system.conf.d/zz-rdmarun-tune.conf"
)

// memlockBytes is the limit as systemd spells it.
func (a tuneArgs) memlockBytes() string {
	kibibytes, err := strconv.ParseInt(a.Memlock, 10, 64)
	if err != nil {
		return "infinity"
	}
	return strconv.FormatInt(kibibytes<<10, 10)
}

func (a tuneArgs) memlockStage(host *module.Host) converge.Stage {
	return func(ctx context.Context) (module.Plan, error) {
		plan, err := converge.Plan(ctx, host, a.setMemlock)
		if err != nil || host.CheckMode && plan.Apply != nil {
			return plan, err
		}
		return converge.Sequence(ctx, host,
			func(context.Context) (module.Plan, error) { return plan, nil },
			converge.Looking(host, a.renewLogin))
	}
}

func (a tuneArgs) setMemlock(ctx context.Context, work *converge.Work) error {
	seen, err := converge.Read(ctx, work.Host, "if "+script.RunsSystemd+"; then "+script.Section("manager")+"systemctl show -p DefaultLimitMEMLOCK || exit; fi", limitsFile, managerFile)
	if err != nil {
		return err
	}
	// On Debian and Ubuntu, * leaves out root.
	limits := fmt.Sprintf("%s* - memlock %[2]s\nroot - memlock %[2]s\n", converge.Banner, a.Memlock)
	err = work.Write(ctx, seen, converge.File{Path: limitsFile, Text: limits})
	if work.LogInAgain(); err != nil || !seen.Has("manager") {
		return err
	}
	setting := "DefaultLimitMEMLOCK=" + a.memlockBytes()
	err = work.Write(ctx, seen, converge.File{Path: managerFile, Text: converge.Banner + "[Manager]\n" + setting + "\n"})
	const infinityOfOldSystemd = "DefaultLimitMEMLOCK=18446744073709551615"
	if has := seen.Line("manager"); has != setting && (has != infinityOfOldSystemd || a.Memlock != "unlimited") {
		work.Diff("systemd", has, setting)
		work.Command("systemd has "+has, "having systemd read its limits", "systemctl daemon-reexec")
	}
	return err
}

//go:embed limits.sh
var describeLimits script.File

// renewLogin drops a connection from before some other task set the limit.
func (a tuneArgs) renewLogin(ctx context.Context, work *converge.Work) error {
	seen, err := converge.Read(ctx, work.Host, describeLimits.Text())
	if err == nil && seen.Line("login") != a.Memlock && !work.Host.Conn.Target().Local {
		work.Host.Conn.Close()
		seen, err = converge.Read(ctx, work.Host, describeLimits.Text())
	}
	if err != nil {
		return err
	}
	if work.Result.Set("memlock", seen.Line("login")); seen.Line("login") != a.Memlock {
		work.Warn("memlock is set to %s, but this login has %s: sshd or sudo does not use pam_limits, a line for this user overrides it, or a container caps it", a.Memlock, seen.Line("login"))
	}
	if has := seen.Line("slurmd"); has != "" && has != "unlimited" && has != a.memlockBytes() {
		work.Warn("slurmd and its jobs keep a memlock of %s bytes until it is restarted", has)
	}
	return nil
}
