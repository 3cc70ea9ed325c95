# shellcheck shell=sh disable=SC2154
# Describes each RDMA port, and changes nothing. It is polled, so it starts no program.

get() {
	text=
	read -r text 2>/dev/null <"$1"
}

show() {
	get "$2"
	printf '%s=%s\n' "$1" "$text"
}

for port in "$root"/sys/class/infiniband/*/ports/*; do
	[ -d "$port" ] || continue
	device=${port%/ports/*} number=${port##*/}
	printf '\0\0port %s/%s\n' "${device##*/}" "$number"
	for name in state phys_state link_layer gids/0; do show "$name" "$port/$name"; done
	[ ! -e "$device/device/physfn" ] || echo virtual=yes

	# The first GID names a bond, where the card knows only its member.
	get "$port/gid_attrs/ndevs/0"
	[ "$text" ] || get "$device/parent"
	netdev=$text
	for net in "$device"/device/net/*; do
		get "$net/dev_port"
		[ "$netdev" ] || [ "$text" != $((number - 1)) ] || netdev=${net##*/}
	done
	printf 'netdev=%s\n' "$netdev"
	show flags "$root/sys/class/net/$netdev/flags"
done
