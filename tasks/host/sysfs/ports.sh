# Reads the RDMA ports below $root, and starts no program. A key that begins with
# ib/ is a file below /sys/class/infiniband, and one with net/ below /sys/class/net.

# show KEY FILE sets $content, and succeeds if the file can be read. Unused sysfs entries fail to.
show() {
	content=
	read -r content 2>/dev/null <"$2" || [ -n "$content" ] || return 1
	say "$1" "$content"
}

show_netdev() {
	for file in mtu dev_port flags; do show "net/$1/$file" "$root/sys/class/net/$1/$file"; done
	[ ! -e "$root/sys/class/net/$1/parent" ] || say "net/$1/parent"
}

# show_gids KEY PORT LAST_INDEX
show_gids() {
	index=0
	while [ "$index" -le "$3" ] && { [ "$index" -lt 8 ] || [ -e "$2/gids/$index" ]; }; do
		gid=
		read -r gid 2>/dev/null <"$2/gids/$index"
		if [ -n "$gid" ] && [ "$gid" != 0000:0000:0000:0000:0000:0000:0000:0000 ]; then
			say "$1/gids" "$index"
			say "$1/gids/$index" "$gid"
			show "$1/gid_attrs/types/$index" "$2/gid_attrs/types/$index"
			show "$1/gid_attrs/ndevs/$index" "$2/gid_attrs/ndevs/$index" && show_netdev "$content"
		fi
		index=$((index + 1))
	done
}

# show_ports [LAST_ROCE_GID [COMMAND]] runs the command for each port, with $device,
# $port, its $key, $state and $layer set.
show_ports() {
	for device in "$root"/sys/class/infiniband/*; do
		[ -d "$device" ] || continue
		key=ib/${device##*/}
		say device "${device##*/}"
		show "$key/parent" "$device/parent" && show_netdev "$content"
		[ ! -e "$device/device/physfn" ] || say "$key/device/physfn"
		for netdev in "$device"/device/net/*; do
			[ -e "$netdev" ] && say "$key/device/net" "${netdev##*/}" && show_netdev "${netdev##*/}"
		done
		for port in "$device"/ports/*; do
			[ -d "$port" ] || continue
			say "ib/${device##*/}/ports" "${port##*/}"
			key=ib/${device##*/}/ports/${port##*/}
			for file in phys_state lid state; do show "$key/$file" "$port/$file"; done
			state=$content
			show "$key/link_layer" "$port/link_layer"
			layer=$content
			if [ "$layer" = InfiniBand ]; then show_gids "$key" "$port" 0; else show_gids "$key" "$port" "${1:-0}"; fi
			"${2:-:}"
		done
	done
}
