# A dead server can hold stat beyond any signal. So each mount that has a server
# is asked by itself, and only a cat with a deadline is waited for.
section sizes
sizes() { timeout -s KILL "$timeout" stat -f -c '%S %b %a %c %d %n' "$@" </dev/null & }
[ -r /proc/mounts ] && (
	set --
	while read -r device mount kind rest; do
		case $mount in *\\*) mount=$(printf %b "$mount") ;; esac
		case $kind,$device in
		ext?,/*|xfs,/*|btrfs,/*|vfat,/*|squashfs,/*) set -- "$@" "$mount" ;;
		*,/*|*:/*) sizes "$mount" ;;
		esac
	done </proc/mounts
	[ $# = 0 ] || sizes "$@"
) | timeout "$timeout" cat
section uuids
[ -d /dev/disk/by-uuid ] && while read -r device rest; do
	case $device in /dev/*) for link in /dev/disk/by-uuid/*; do
		[ "$link" -ef "$device" ] && printf '%s %s\n' "$device" "${link##*/}"
	done ;; esac
done </proc/mounts
# A partition's name starts with its disk's, which spares searching all of a disk's folders.
section holders
partition_files=
for disk in /sys/block/*; do
	for part in "$disk" "$disk/${disk##*/}"*; do
		[ -d "$part" ] || continue
		[ "$part" = "$disk" ] || partition_files="$partition_files $part/start $part/size"
		for holder in "$part"/holders/*; do [ ! -e "$holder" ] || printf '%s\n' "$holder"; done
	done
done
