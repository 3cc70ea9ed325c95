# shellcheck shell=sh disable=SC2154
# Prints a key, a tab and a value for each fact. It forks for nothing that sysfs
# tells. Expects $root, $tools and $counters. A script that follows may use its functions.
exec 2>/dev/null

has() { command -v "$1" >/dev/null; }

# label KEY writes a line at a time, so tools can run side by side.
label() { while IFS= read -r line; do printf '%s\t%s\n' "$1" "$line"; done; }

# ask KEY TOOL... shows what a tool prints within its deadline, and how it ended.
ask() {
	asked=$1
	shift
	has "$1" || return 127
	has timeout && set -- timeout -k 10 10 "$@"
	answer=$("$@" 2>&1 </dev/null)
	status=$?
	printf '%s\n' "$answer" | label "$asked"
	printf '%s\t%s\n' "$asked/status" "$status"
	return "$status"
}

# show KEY FILE succeeds if the file can be read. Unused sysfs entries fail to.
show() {
	content=
	read -r content <"$2" || [ -n "$content" ] || return 1
	printf '%s\t%s\n' "$1" "$content"
}

show_netdev() {
	show "net/$1/mtu" "$root/sys/class/net/$1/mtu"
	show "net/$1/dev_port" "$root/sys/class/net/$1/dev_port"
}

# perftest takes GID indexes up to 64, so the rest of a long table is no use.
show_gids() {
	index=0
	while [ "$index" -le "$3" ] && { [ "$index" -lt 8 ] || [ -e "$2/gids/$index" ]; }; do
		gid=
		read -r gid <"$2/gids/$index"
		if [ -n "$gid" ] && [ "$gid" != 0000:0000:0000:0000:0000:0000:0000:0000 ]; then
			printf '%s\t%s\n' "$1/gids" "$index" "$1/gids/$index" "$gid"
			show "$1/gid_attrs/types/$index" "$2/gid_attrs/types/$index"
			show "$1/gid_attrs/ndevs/$index" "$2/gid_attrs/ndevs/$index" && show_netdev "$content"
		fi
		index=$((index + 1))
	done
}

# show_qos NETDEV
show_qos() {
	show "net/$1/qos/trust" "$root/sys/class/net/$1/qos/trust"
	for file in "$root/sys/class/net/$1"/ecn/roce_[nr]p/enable/[0-7]; do
		show "net/$1/ecn/${file##*/ecn/}" "$file"
	done
	{
		ask "mlnx_qos/$1" mlnx_qos -i "$1" || {
			ask "dcb/$1/pfc" dcb pfc show dev "$1" prio-pfc && ask "dcb/$1/app" dcb -N app show dev "$1" dscp-prio
		}
	} &
}

# show_roce DEVICE. The kernel shows rdma_cm's defaults only while a folder of
# the device's name exists in configfs. Making and removing it sets nothing.
show_roce() {
	for file in "$device"/tc/*/traffic_class; do
		[ -r "$file" ] && label "ib/$1/tc/${file##*/tc/}" <"$file"
	done
	view=$root/sys/kernel/config/rdma_cm/$1 opened=
	[ -w "${view%/*}" ] && [ ! -e "$view" ] && mkdir -- "$view" && opened=yes
	for file in "$view"/ports/*/default_roce_tos "$view"/ports/*/default_roce_mode; do
		show "ib/$1/cm/${file##*/ports/}" "$file"
	done
	[ -z "$opened" ] || rmdir -- "$view"
}

start=$PWD found='' roce=''
for device in "$root"/sys/class/infiniband/*; do
	[ -d "$device" ] || continue
	key=ib/${device##*/}
	printf 'device\t%s\n' "${device##*/}"
	for file in fw_ver board_id hca_type node_type node_desc node_guid device/device device/numa_node device/local_cpulist \
		device/current_link_speed device/current_link_width device/max_link_speed device/max_link_width \
		device/../max_link_speed device/../max_link_width device/driver/module/version device/driver/module/taint; do
		show "$key/$file" "$device/$file"
	done
	show "$key/parent" "$device/parent" && show_netdev "$content"
	[ -d "$device/device/driver/module" ] && printf '%s\t\n' "$key/device/driver/module"
	[ -e "$device/device/physfn" ] && printf '%s\t\n' "$key/device/physfn"
	if cd -P -- "$device/device" >/dev/null; then
		printf '%s\t%s\n' "$key/device" "$PWD"
		cd -- "$start" || cd / || exit
	fi
	while IFS='=' read -r name content; do
		[ "$name" = PCI_SLOT_NAME ] && printf '%s\t%s\n' "$key/device/uevent" "$content"
	done <"$device/device/uevent"
	for netdev in "$device"/device/net/*; do
		[ -e "$netdev" ] || continue
		printf '%s\t%s\n' "$key/device/net" "${netdev##*/}"
		show_netdev "${netdev##*/}"
	done
	ethernet=
	for port in "$device"/ports/*; do
		[ -d "$port" ] || continue
		printf '%s\t%s\n' "$key/ports" "${port##*/}"
		for file in $counters; do
			show "$key/ports/${port##*/}/counters/$file" "$port/counters/$file"
		done
		for file in state phys_state rate lid sm_lid link_layer; do
			show "$key/ports/${port##*/}/$file" "$port/$file"
		done
		last=64
		[ "$content" = InfiniBand ] && last=0
		[ "$content" = Ethernet ] && roce=yes ethernet=yes
		show_gids "$key/ports/${port##*/}" "$port" "$last"
	done
	if [ -n "$ethernet" ]; then
		show_roce "${device##*/}"
		for netdev in "$device"/device/net/*; do
			# The physical function holds the settings of its virtual ones.
			[ -e "$netdev" ] && [ ! -e "$device/device/physfn" ] && show_qos "${netdev##*/}"
		done
	fi
	found=yes
done

for file in osrelease random/boot_id; do
	show "kernel/$file" "$root/proc/sys/kernel/$file" || show "kernel/$file" "/proc/sys/kernel/$file"
done
for file in "$root/etc/os-release" /etc/os-release /usr/lib/os-release; do
	[ -r "$file" ] || continue
	while IFS='=' read -r name content; do
		[ "$name" = PRETTY_NAME ] && printf 'distribution\t%s\n' "$content"
	done <"$file"
	break
done

first=
for tool in $tools; do
	has "$tool" && printf 'tool\t%s\n' "$tool" && first=${first:-$tool}
done
[ -z "$first" ] || ask perftest "$first" --version
printf 'ssh\t%s\n' "$SSH_CONNECTION"

if [ -n "$roce" ]; then
	# Only routes without a gateway give a subnet, and a host may have very many others.
	grep '^[^[:space:]]*[[:space:]]*[0-9A-F]*[[:space:]]*00000000[[:space:]]' "$root/proc/net/route" | label route
fi
[ -z "$found" ] || ask address ip -o addr show
