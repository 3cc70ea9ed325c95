# The functions of a Survey. $format is for stat.

look() {
	section entries
	stat -c "$format" "$@"
	for item; do
		[ -L "$item" ] || continue
		section "link $item"; readlink "$item"
		section "end $item"; readlink -f "$item"
		section "target $item"; stat -c "$format" -L "$item" 2>/dev/null
	done
}

hash_small() {
	for item; do shift; [ -f "$item" ] && set -- "$@" "$item"; done
	section sums
	[ $# = 0 ] || sha256sum "$@" 2>/dev/null
}

hash_large() {
	for item; do
		[ -f "$item" ] && [ -r "$item" ] && section "sum $item" && checksum "$item"
	done
}
