# Functions that run one host's part of a round. Each key of the answer is
# a test's number and what it tells. Everything stays in the script's process
# group, so that the command's deadline ends it all. Expects $root, and
# for servers $last_port.
exec 4>&1
pending=

# run TEST COMMAND...
run() {
	id=$1
	shift
	{
		{
			"$@" 2>&3 3>&- 4>&- &
			say "$id pid" "$!" >&4
			wait $!
			say "$id exit" "$?" >&4
		} | say_lines "$id out" >&4
	} 3>&1 | say_lines "$id err"
	say "$id end"
}

read_sockets() { sockets=$(grep -hF ':0000 0A' -- "$root/proc/net/tcp" "$root/proc/net/tcp6" 2>/dev/null); }

# listening HEXPORT. A connection to find out would use up the server's only accept.
listening() {
	case $sockets in
	*":$1 00000000:0000 0A"* | *":$1 00000000000000000000000000000000:0000 0A"*) return 0 ;;
	esac
	return 1
}

# serve TEST LOWEST_PORT tcp|rdma_cm COMMAND...
serve() {
	id=$1 kind=$3
	[ "$2" -gt "$port" ] && port=$2
	shift 3
	while hex=$(printf %04X "$port") && listening "$hex"; do port=$((port + 1)); done
	if [ "$port" -gt "$last_port" ]; then
		say "$id full"
		say "$id end"
		return
	fi
	say "$id port" "$port"
	run "$id" "$@" -p "$port" &
	pending="$pending $id:$!:$kind:$hex"
	port=$((port + 1))
}

# await_servers TICKS reports each server that listens, and after so many ticks of 50 ms
# each that lives unseen, as in another network namespace. One that dies reports itself.
await_servers() {
	ticks=$1 paused=0 usual=16
	for server in $pending; do usual=$((usual + 4)); done
	while [ -n "$pending" ]; do
		# A host that is slow to start its servers is busy, and is asked ever less often.
		pause=$((paused < 4 ? 1 : paused < usual ? 4 : 16))
		case $pending in
		*:rdma_cm:*) sleep 1 ;; # its listener shows nowhere in /proc
		*) sleep "0.$((pause / 2))$((pause % 2 * 5))" 2>/dev/null || sleep 1 ;;
		esac
		read_sockets
		waiting='' paused=$((paused + pause))
		for server in $pending; do
			job=${server#*:}
			if ! kill -0 "${job%%:*}" 2>/dev/null; then
				continue
			elif [ "${job#*:rdma_cm:}" != "$job" ] || listening "${server##*:}"; then
				say "${server%%:*} listening"
			elif [ "$paused" -ge "$ticks" ]; then
				say "${server%%:*} unseen"
			else
				waiting="$waiting $server"
			fi
		done
		pending=$waiting
	done
}

# await_exit PID... returns once all are gone, or are zombies and so hold nothing.
await_exit() {
	for pid; do
		while kill -0 "$pid" 2>/dev/null; do
			status=
			read -r status 2>/dev/null <"/proc/$pid/stat"
			case $status in *") Z "*) break ;; esac
			sleep 0.2 2>/dev/null || sleep 1
		done
	done
}

port=0
