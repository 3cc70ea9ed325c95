#!/bin/sh
# Stands in for systemd, for services whose ExecStart needs no quoting. Each call
# is added to /run/systemd/calls, and a service's output to /run/systemd/UNIT.log.
state=/run/systemd
etc=/etc/systemd/system
echo "$*" >>$state/calls

verb='' unit=''
while [ $# -gt 0 ]; do
	case $1 in
	-p) shift ;;
	-*) ;;
	*) if [ "$verb" ]; then unit=$1; else verb=$1; fi ;;
	esac
	shift
done

instance=${unit#*@}
instance=${instance%.service}
file='' load=not-found
for candidate in "$etc/$unit" "$etc/${unit%%@*}@.service" "/lib/systemd/system/$unit" "/lib/systemd/system/${unit%%@*}@.service"; do
	if [ "$unit" ] && [ -e "$candidate" ]; then file=$candidate load=loaded && break; fi
done
[ "$(readlink "$file")" != /dev/null ] || load=masked
wants=$etc/multi-user.target.wants/$unit

# running UNIT sets $pid.
running() {
	read -r pid 2>/dev/null <"$state/$1.pid" && grep -qs '^State:.[^Z]' "/proc/$pid/status"
}

setting() { sed -n "s/%[iI]/$instance/g; s/^$1=//p" "$file"; }

usable() {
	[ $load = loaded ] || { echo "Unit $unit is $load." >&2 && exit 1; }
}

start() {
	usable
	running "$unit" && return
	cd / || exit
	# shellcheck disable=SC2046 # lists of words
	setsid env -i $(setting Environment) $(setting ExecStart) </dev/null >>"$state/$unit.log" 2>&1 &
	echo $! >"$state/$unit.pid"
}

stop() {
	running "$unit" && kill "$pid"
	tries=0
	while running "$unit"; do
		[ $((tries += 1)) -lt 300 ] || kill -KILL "$pid"
		sleep 0.1
	done
}

case $verb in
daemon-reload) ;;
start) start ;;
stop) stop ;;
restart) stop && start ;;
enable) usable && mkdir -p "${wants%/*}" && ln -sf "$file" "$wants" ;;
disable) rm -f "$wants" ;;
mask) ln -s /dev/null "$etc/$unit" ;;
list-units)
	for path in "$state"/$unit.pid; do
		name=$(basename "$path" .pid)
		! running "$name" || echo "$name loaded active running"
	done
	;;
show)
	boot=disabled
	[ ! -L "$wants" ] || boot=enabled
	[ $load = loaded ] || boot=${load#not-found}
	if running "$unit"; then active=active; else active=inactive pid=0; fi
	printf '%s\n' "LoadState=$load" "ActiveState=$active" "UnitFileState=$boot" "FragmentPath=$file" "MainPID=$pid"
	;;
*) echo "This stand-in for systemctl has no $verb." >&2 && exit 1 ;;
esac
