# shellcheck disable=SC2086 # $managers is a list
# Comes before a script that restarts the driver. openibd refuses while OpenSM
# runs, and a restart takes its port away and forgets where the interrupts were.

managers=$(systemctl list-units --plain --no-legend --state=active,activating 'rdmarun-opensm@*' 2>/dev/null | cut -d' ' -f1)

resume() {
	systemctl try-restart --no-block rdmarun-interrupts.service 2>/dev/null
	[ -z "$managers" ] || systemctl start $managers || exit 1
}

trap resume EXIT
[ -z "$managers" ] || systemctl stop $managers || exit
