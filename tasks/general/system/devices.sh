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
