# Defines counters KEY PORT_FOLDER NETDEV. It expects $names, each between slashes, and the pattern $wanted for ethtool's lines.
counters() {
	text=
	for file in "$2"/counters/* "$2"/hw_counters/* "$2/../../device/net/$3"/statistics/*; do
		name=${file##*/}
		case $names in *"/$name/"*) read -r count <"$file" && text="$text$name: $count
" ;; esac
	done
	say "$1" "$text"
	[ -n "$3" ] && command -v ethtool >/dev/null || return 0
	# A card has thousands of these, and sh would read them a byte at a time.
	section "$1"
	ethtool -S "$3" | grep -E "$wanted" || :
} 2>/dev/null
