package packages

import (
	"context"
	"fmt"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// transactionShell reads a transaction's steps. Its operand only marks it among the host's processes.
const transactionShell = "sh -s rdmarun-package-transaction"

// detached runs $steps in a session of its own, which the end of the task does
// not reach. Its output goes to files, as a closed pipe would kill it. They lose
// their names at once, so they are gone when it ends, whoever is left by then.
const detached = `folder=$(mktemp -d) || exit
exec 5>"$folder/out" 6>"$folder/err" 7<"$folder/out" 8<"$folder/err"
rm -r "$folder"
printf '{\n%s} </dev/null\n' "$steps" | $(command -v setsid) ` + transactionShell + ` >&5 2>&6 5>&- 6>&- 7<&- 8<&-
status=$?
cat <&7
cat <&8 >&2
exit $status`

const neverCutShort = "\n\nA transaction that has begun goes on through Ctrl-C, a timeout or a lost connection, unless the host ends all of a login's processes."

const goesOn = "a package transaction that has begun is left to finish: do not reboot the host until the package manager has ended"

// transact runs a command that changes packages. Killing dpkg or rpm halfway can
// leave a host unable to boot, so a cancellation ends only the waiting.
func transact(ctx context.Context, host *module.Host, command transport.Command) (transport.Result, error) {
	if err := ctx.Err(); err != nil {
		return transport.Result{Status: -1}, err
	}
	command.Script = "steps=" + transport.Quote(command.Script) + "\n" + script.SystemPath + detached
	ran, err := host.Run(ctx, command)
	if err == nil {
		return ran, nil
	}
	if ctx.Err() != nil {
		// An interrupted task's error may never be shown.
		host.Progress.Warn(host.Name + ": " + goesOn)
	}
	return ran, fmt.Errorf("%w; %s", err, goesOn)
}

// Only shells' command lines are read, since that of a hung program may hang its reader.
const findTransaction = `cd /proc || exit
for file in $(grep -lxs sh [0-9]*/comm); do
	if [ "$(tr '\0' ' ' <"${file%/comm}/cmdline")" = '` + transactionShell + ` ' ]; then printf %s "${file%/comm}"; break; fi
done 2>/dev/null`

// RunningTransaction returns the process id of a transaction that some run has
// begun on the host, or "" if none is going on.
func RunningTransaction(ctx context.Context, host *module.Host) (pid string, err error) {
	return host.Output(ctx, "looking for a package transaction", findTransaction)
}
