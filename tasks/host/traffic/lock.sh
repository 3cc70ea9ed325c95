# Takes the host's traffic lock and holds it until it is ended. The lock is on a
# folder of /sys, so every user can take it and no file is left. Expects $root and $who.
folder=$root/sys/class/infiniband
words() { tr '\0\t\n' '   ' <"$1"; }

# Two names in an inventory may lead to one lock.
id=
if read -r boot </proc/sys/kernel/random/boot_id && inode=$(stat -c %d:%i -- "$folder"); then id=$boot:$inode; fi 2>/dev/null
say id "$id"

state=held
if ! command -v flock >/dev/null; then
	state=unsupported
else
	exec 9<"$folder"
	flock -n 9 || state=taken
fi

if [ $state = taken ]; then
	grep -ls 'rdmarun-traffic-[l]ock' /proc/[0-9]*/cmdline | while read -r file; do
		line=$(words "$file")
		case $line in *" $id held by "*) say holder "${line##*" $id held by "}" ;; esac
	done
else
	perftests=$(cd "$root/proc" && exec grep -lxsE 'ib_(write|read|send|atomic)_(bw|lat)|raw_ethernet_.*' [0-9]*/comm)
	for file in $perftests; do
		pid=${file%/comm}
		line=$(words "$root/proc/$pid/cmdline")
		[ -n "$line" ] || continue
		# A server stops listening when its client comes.
		port=$(printf '%s\n' "$line" | sed -n -e 's/.* -p *\([1-9][0-9]*\).*/\1/p' -e 's/.* --port[= ]\([1-9][0-9]*\).*/\1/p')
		kind=running
		if grep -qs ":$(printf %04X "${port:-18515}") 0*:0000 0A" "$root/proc/net/tcp" "$root/proc/net/tcp6"; then kind=waiting; fi
		say $kind "process $pid, $line"
	done
fi 2>/dev/null

say state $state
[ $state = held ] || exit 0
# The output lets sshd find out that the control machine has gone silent. The trap
# makes sh collect its sleep, which as an orphan would keep the command's end from showing.
exec sh -c 'trap exit TERM; while sleep 10 9<&-; do echo; done' rdmarun-traffic-lock "$id" held by "$who"
