# The loop that serves one user's commands on a host. The control machine sends
# calls of rr_run and rr_run_brief on standard input. When that input ends, for
# whatever reason, the running command and any staged file are removed.
# shellcheck disable=SC2016 # the quoted text is for other shells

exec 3<&0 4>&2 2>/dev/null
rr_job='' rr_watcher='' rr_watchdog='' rr_leftover='' rr_brief='' rr_group='' rr_since='' rr_trial='' rr_unfit=''
# The script travels in the environment, which other users cannot list.
rr_eval='eval "unset RDMARUN_SCRIPT; $RDMARUN_SCRIPT"'

# Hardened logins export it, and bash would end every "read" after so many seconds.
# Its being read-only is not passed on.
command unset TMOUT

# rr_probe [WORD...] gives 0 if timeout makes a process group and, followed by these
# words, undoes the ignoring of SIGINT that comes with "&". It gives 9 for the first alone.
rr_probe() {
	timeout 0 "$@" /bin/sh -c 'kill -0 -$PPID || exit 1; trap "exit 0" INT; kill -INT $$; exit 9' </dev/null &
	wait $!
}

# Each command needs a process group of its own. timeout makes one, and keeps the deadline.
rr_choose_launcher() {
	if rr_probe; then
		rr_launcher=timeout
	elif [ $? = 9 ]; then
		# That of coreutils 9.10 and later, or of uutils, which at its deadline kills only its
		# own child: a watchdog does that. Where uutils' env is too old, Ubuntu has GNU's too.
		rr_launcher='timeout 0'
		for rr_name in env gnuenv; do
			rr_probe $rr_name --default-signal=INT,QUIT && rr_launcher="timeout 0 $rr_name --default-signal=INT,QUIT" && break
		done
	elif command -v setsid >/dev/null; then
		rr_launcher=setsid
	else
		rr_launcher=''
		set -m
	fi
}

# Most hosts' timeout will do, so the first command's shell makes the probe's tests itself, which
# saves starting two programs. If they fail, it tells this shell so and runs nothing.
if command -v timeout >/dev/null && command -v setsid >/dev/null; then
	rr_launcher=timeout
	rr_trial='trap "trap - INT; set -- fit" INT; kill -0 -$PPID 2>/dev/null && kill -INT $$; [ $# = 1 ] || { kill -URG '$$'; exit; }; shift; '
	trap rr_unfit=yes URG
else
	rr_choose_launcher
fi

# A brief command is a mere subshell, which saves starting two programs. It stays in
# this shell's process group, so that must be ours alone, or ours and sudo's.
if [ -n "$rr_launcher" ] && read -r rr_pid _ _ _ rr_leader _ </proc/self/stat && [ "$rr_pid" = $$ ]; then
	[ "$rr_leader" = $$ ] || { [ "$rr_leader" = "$PPID" ] && read -r rr_name <"/proc/$PPID/comm" && [ "$rr_name" = sudo ]; } &&
		rr_group=$rr_leader
fi

rr_exec() {
	export RDMARUN_SCRIPT="$2"
	[ "$rr_launcher" != timeout ] || exec timeout -s KILL "$1" /bin/sh -c "$rr_trial$rr_eval"
	exec $rr_launcher /bin/sh -c "$rr_eval"
}

rr_start() {
	if [ -z "$3" ]; then
		rr_exec "$1" "$2" </dev/null 2>&4 3<&- 4>&- &
	elif [ -n "$rr_launcher" ]; then
		printf %b "$3" | rr_exec "$1" "$2" 2>&4 3<&- 4>&- &
	else
		(printf %b "$3" | rr_exec "$1" "$2") 2>&4 3<&- 4>&- &
	fi
	rr_job=$!
	if [ "$rr_launcher" != timeout ] && [ "$1" != 0 ]; then
		$rr_launcher /bin/sh -c "sleep $1; kill -KILL -$rr_job" </dev/null >/dev/null 3<&- 4>&- &
		rr_watchdog=$!
	fi
	{
		# The blanks that keep the session in use end no line.
		read -r _
		# Once is not enough for a shell that is just about to wait.
		while kill -USR1 $$; do sleep 0.1; done
		rr_signal KILL
	} <&3 &
	rr_watcher=$!
}

rr_dismiss() {
	[ -z "$rr_watchdog" ] || kill -KILL "$rr_watchdog" "-$rr_watchdog"
	[ -z "$rr_watcher" ] || kill -KILL "$rr_watcher"
	rr_dismissed=$rr_watcher rr_watcher='' rr_watchdog=''
}

# Succeeds if something that the command started may still write to our output,
# where it would be taken for the output of a later command.
rr_output_held() {
	read -r _ _ _ _ rr_last </proc/loadavg || { kill -0 "-$1"; return $?; }
	rr_pid=$1
	[ "$rr_last" -ge "$1" ] && [ $((rr_last - rr_pid)) -lt 2000 ] || return 0
	while [ $((rr_pid += 1)) -le "$rr_last" ]; do
		[ -e /proc/$rr_pid ] || continue
		[ /proc/$rr_pid/fd/1 -ef /proc/$$/fd/1 ] || [ /proc/$rr_pid/fd/2 -ef /proc/$$/fd/4 ] && return 0
	done
	return 1
}

rr_begin() {
	[ -z "$rr_job" ] || wait "$rr_job"
	rr_job='' rr_marker=$1 rr_brief=$2
}

rr_report() {
	printf '\036%s\n' "$rr_marker" >&4
	printf '\036%s%s\n' "$rr_marker" "$1"
}

rr_report_ended() {
	if rr_output_held "$rr_ended"; then rr_report "$rr_status held"; else rr_report "$rr_status"; fi
}

# rr_run MARKER SECONDS SCRIPT INPUT BRIEF
rr_run() {
	rr_begin "$1" ''
	rr_start "$2" "$3" "$4"
	wait "$rr_job"
	rr_status=$? rr_ended=$rr_job rr_job=''
	rr_dismiss
	wait "$rr_dismissed"
	[ -z "$rr_trial" ] || trap - URG
	rr_trial=''
	if [ -z "$rr_unfit" ]; then
		# One that was killed may have left something after all.
		if [ "$5:$rr_status" = true:0 ]; then rr_report 0; else rr_report_ended; fi
		return
	fi
	rr_unfit=''
	wait "$rr_ended"
	rr_choose_launcher
	rr_run "$@"
}

# A brief command reports its own end, and then exits with this status.
rr_reported=213

rr_subshell() {
	# Those of the call itself would be undone before the trap runs.
	exec 2>&4 3<&- 5>&1
	trap 'rr_report $? >&5; exit $rr_reported' EXIT
	trap 'exit 143' HUP TERM USR1 PIPE
	eval "set --; $1"
	exit
}

# rr_run_brief MARKER SCRIPT INPUT returns at once. This shell goes on reading
# its input and sees that end by itself, which saves starting a watcher.
rr_run_brief() {
	rr_begin "$1" yes
	if [ -z "$3" ]; then
		rr_subshell "$2" </dev/null &
	else
		printf %b "$3" | rr_subshell "$2" &
	fi
	rr_job=$!
}

# The id of a brief command that has ended may since have gone to a stranger.
rr_brief_runs() {
	rr_inspect "/proc/$rr_job/stat" && [ "$rr_parent" = $$ ] && [ "$rr_state" != Z ]
}

# Reports the end of a brief command that was killed before it could.
rr_poll() {
	if [ -z "$rr_job" ] || rr_brief_runs; then return; fi
	wait "$rr_job"
	rr_status=$? rr_ended=$rr_job rr_job=''
	[ $rr_status = $rr_reported ] || rr_report_ended
}

# Sets rr_state, rr_parent, rr_in and rr_began from the stat file of a process.
rr_inspect() {
	read -r rr_stat <"$1" || return 1
	# shellcheck disable=SC2086 # its words are wanted
	set -- ${rr_stat##*) }
	rr_state=$1 rr_parent=$2 rr_in=$3 rr_began=${20}
}

# Signals the command's processes, and fails if it has none. Those of a brief command are
# the members of our group that are no older than it: the login may have left others.
rr_signal() {
	[ -n "$rr_brief" ] || { kill "-$1" "-$rr_job"; return $?; }
	[ -n "$rr_since" ] || { rr_inspect "/proc/$rr_job/stat" && rr_since=$rr_began; } || return 1
	read -r rr_self _ </proc/self/stat
	read -r _ _ _ _ rr_last </proc/loadavg
	rr_found=1
	for rr_file in /proc/[0-9]*; do
		rr_pid=${rr_file#/proc/}
		case $rr_pid in "$$" | "$rr_self" | "$PPID") continue ;; esac
		# Reading every process takes seconds on a busy host. Ids rise from the command's, and may wrap.
		[ $((rr_last < rr_job ? rr_pid >= rr_job || rr_pid <= rr_last : rr_pid >= rr_job && rr_pid <= rr_last + 2000)) = 1 ] || continue
		rr_inspect "$rr_file/stat" && [ "$rr_in" = "$rr_group" ] && [ "$rr_began" -ge "$rr_since" ] && [ "$rr_state" != Z ] &&
			kill "-$1" "$rr_pid" && rr_found=0
	done
	return $rr_found
}

# Zombies do not count: in a container nobody may reap them.
rr_job_lives() {
	[ -z "$rr_brief" ] || { rr_signal KILL; return $?; }
	kill -0 "-$rr_job" || return 1
	[ -r /proc/$$/stat ] || return 0
	# sh reads a byte at a time, which takes seconds where there are thousands of processes.
	grep -qs ") [^Z] [0-9]* $rr_job [^)]*\$" /proc/[0-9]*/stat </dev/null
}

# No "wait" here: in a trap that interrupted another, bash's can hang. Nor a bare
# "return" in what this calls: in a trap, it gives the status from before the trap.
rr_stop() {
	trap '' HUP TERM USR1 PIPE EXIT
	rr_dismiss
	[ -z "$rr_brief" ] || rr_brief_runs || rr_job=''
	if [ -n "$rr_job" ]; then
		rr_signal TERM || kill -KILL "$rr_job" "-$rr_job"
		for _ in 1 2 3 4 5 6 7 8 9 10; do
			printf .
			sleep 0.1
			rr_signal 0 || break
		done
		rr_signal KILL
	fi
	[ -z "$rr_leftover" ] || eval "rm -rf -- $rr_leftover"
	# A process that is tearing down RDMA queues takes a while to die. The dots
	# tell the control machine that this host still answers.
	rr_tries=0
	while [ -n "$rr_job" ] && [ $((rr_tries += 1)) -le 100 ] && rr_job_lives; do
		printf .
		sleep 0.2
	done
	printf '\036%s\n' "$rr_farewell"
}

trap rr_stop EXIT
# A plain "exit" would skip the clean-up, if a second signal came just as that began.
trap 'rr_stop; exit' HUP TERM USR1 PIPE
