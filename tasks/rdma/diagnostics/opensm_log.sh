# Prints the last $most bytes of the newest log, which may be named after a port's GUID.
newest=
for log in /var/log/opensm*.log /var/log/opensm/*.log; do
	[ -f "$log" ] && { [ -z "$newest" ] || [ "$log" -nt "$newest" ]; } && newest=$log
done
[ -n "$newest" ] || { echo 'there is no OpenSM log in /var/log' >&2; exit; }
tail -c "$most" "$newest"
