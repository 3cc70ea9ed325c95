# A mount point whose server is gone cannot be resolved, and is taken as it is.
section place; readlink -f "$place" 2>/dev/null
section mounts; cat "$root/proc/mounts" || exit
section device
case $source in UUID=* | LABEL=* | PARTUUID=* | PARTLABEL=*) source=$(findfs "$source" 2>/dev/null) ;; esac
if [ -b "$source" ]; then
	while read -r device _; do
		case $device in /dev/*) [ ! "$device" -ef "$source" ] || echo "$device" ;; esac
	done <"$root/proc/mounts"
	readlink -f "$source"
fi
[ ! "$source" -ef "$place" ] || say bound
