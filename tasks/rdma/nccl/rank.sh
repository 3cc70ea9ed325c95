# Runs one rank, which its launcher has put in a process group of its own. It expects $program and $seconds.
# The rank is killed when its time is up or its launcher is gone, even if it heeds no other signal.
"$program" "$@" &
rank=$!
{
	trap '' HUP INT TERM
	left=$((seconds * 5))
	while [ $((left -= 1)) -gt 0 ] && read -r _ _ state parent _ </proc/$$/stat && [ "$state" != Z ] && [ "$parent" = "$PPID" ]; do sleep 0.2; done
	kill -KILL $rank "-$$"
} </dev/null >/dev/null 2>&1 &
wait $rank
status=$?
kill -KILL $!
exit $status
