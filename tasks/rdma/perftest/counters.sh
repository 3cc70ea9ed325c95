# Defines counters KEY PORT_FOLDER NETDEV. It expects $names.
exec 2>/dev/null
counters() {
	for name in $names; do
		for file in "$2/counters/$name" "$2/hw_counters/$name"; do
			[ -e "$file" ] && read -r count <"$file" && say "$1" "$name: $count"
		done
	done
	[ -n "$3" ] && command -v ethtool >/dev/null || return 0
	ethtool -S "$3" | while read -r line; do
		case $line in *pause* | *xoff* | rx_*_phy:*) say "$1" "$line" ;; esac
	done
}
