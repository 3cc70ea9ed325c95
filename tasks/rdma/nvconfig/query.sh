# Finds mlxconfig, and has it describe a device without changing anything.
# $elements names the elements of arrays, which it shows only when asked.

tool=
for name in mlxconfig mstconfig; do
	if "$name" -v >/dev/null 2>&1; then tool=$name && break; fi
done
say tool "$tool"

query() {
	section "query $1"
	"$tool" -d "$1" -e query 2>&1 </dev/null
	# shellcheck disable=SC2086 # a list, with globbing off
	[ -z "$elements" ] || (set -f && "$tool" -d "$1" -e query $elements 2>&1 </dev/null)
	return 0
}

describe() {
	say "$1/link_layer" "$(cat "$root/sys/bus/pci/devices/$1"/infiniband/*/ports/1/link_layer 2>/dev/null)"
}
