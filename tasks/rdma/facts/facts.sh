# Follows ask.sh, and the functions that read the ports and find the NVSwitches. It forks for nothing that sysfs tells.
# Expects $root, $tools and $counters. A script that follows may use $found, $roce and $nvswitches.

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
		[ -r "$file" ] && say_lines "ib/$1/tc/${file##*/tc/}" <"$file"
	done
	view=$root/sys/kernel/config/rdma_cm/$1 opened=
	[ -w "${view%/*}" ] && [ ! -e "$view" ] && mkdir -- "$view" && opened=yes
	for file in "$view"/ports/*/default_roce_tos "$view"/ports/*/default_roce_mode; do
		show "ib/$1/cm/${file##*/ports/}" "$file"
	done
	[ -z "$opened" ] || rmdir -- "$view"
}

# show_link NETDEV shows its speed, and the bond that it is a member of.
show_link() {
	net=$root/sys/class/net
	show "net/$1/speed" "$net/$1/speed"
	[ -e "$net/$1/master/bonding" ] && resolve "$net/$1/master" || return
	bond=${resolved##*/}
	say "net/$1/master" "$bond"
	show "net/$bond/bonding/ad_aggregator" "$resolved/bonding/ad_aggregator"
	show "net/$bond/bonding/slaves" "$resolved/bonding/slaves"
	for member in $content; do
		for file in operstate speed bonding_slave/ad_aggregator_id; do show "net/$member/$file" "$net/$member/$file"; done
	done
}

# show_bridges FOLDER shows the links of the bridges above the one that a card is plugged into.
show_bridges() {
	above=${1%/*/*}
	while [ -e "$above/max_link_width" ] && case $bridges in *" ${above##*/} "*) false ;; esac; do
		bridges="$bridges${above##*/} "
		for file in current_link_speed current_link_width max_link_speed max_link_width; do show "bridge/${above##*/}/$file" "$above/$file"; done
		above=${above%/*}
	done
}

# A full member of the default partition reaches every port that has it, and needs no other.
show_pkeys() {
	index=0
	while [ "$index" -lt 32 ] && read -r content <"$port/pkeys/$index"; do
		[ "$content" = 0x0000 ] || say "$key/pkeys" "$index $content"
		[ "$index:$content" != 0:0xffff ] || break
		index=$((index + 1))
	done
}

show_traffic() {
	for file in rate sm_lid; do show "$key/$file" "$port/$file"; done
	# The firmware refuses to count for these, and the driver logs each try.
	internal && say "${key%/ports/*}/nvswitch" && return
	for file in $counters; do show "$key/counters/$file" "$port/counters/$file"; done
	if [ "$layer" = Ethernet ]; then roce="$roce/${device##*/}/"; else show_pkeys; fi
}

found='' roce='' bridges=' '
find_nvswitches
for file in "$root"/sys/class/infiniband_verbs/*/ibdev; do show verbs "$file"; done
# perftest takes GID indexes up to 64, so the rest of a long table is no use.
show_ports 64 show_traffic
for device in "$root"/sys/class/infiniband/*; do
	[ -d "$device" ] || continue
	key=ib/${device##*/} found=yes
	for file in fw_ver board_id hca_type node_type node_desc node_guid sys_image_guid device/device device/numa_node device/local_cpulist \
		device/current_link_speed device/current_link_width device/max_link_speed device/max_link_width \
		device/../max_link_speed device/../max_link_width device/driver/module/version device/driver/module/taint; do
		show "$key/$file" "$device/$file"
	done
	[ -d "$device/device/driver/module" ] && say "$key/device/driver/module"
	resolve "$device/device" && say "$key/device" "$resolved" && show_bridges "$resolved"
	from_uevent "$device/device" PCI_SLOT_NAME && say "$key/device/uevent" "$content"
	case $roce in *"/${device##*/}/"*) ;; *) continue ;; esac
	show_roce "${device##*/}"
	for netdev in "$device"/device/net/*; do
		[ -e "$netdev" ] || continue
		show_link "${netdev##*/}"
		# The physical function holds the settings of its virtual ones.
		[ -e "$device/device/physfn" ] || show_qos "${netdev##*/}"
	done
done

for file in osrelease random/boot_id; do
	show "kernel/$file" "$root/proc/sys/kernel/$file" || show "kernel/$file" "/proc/sys/kernel/$file"
done
for file in "$root/etc/os-release" /etc/os-release /usr/lib/os-release; do
	[ -r "$file" ] || continue
	while IFS='=' read -r name content; do
		[ "$name" = PRETTY_NAME ] && say distribution "$content"
	done <"$file"
	break
done

first=
for tool in $tools; do
	has "$tool" && say tool "$tool" && first=${first:-$tool}
done
[ -z "$first" ] || ask perftest "$first" --version
say ssh "$SSH_CONNECTION"

if [ -n "$roce" ]; then
	# A host that speaks BGP may have very many routes.
	head -n 4096 "$root/proc/net/route" | say_lines route
	capture ip -o route show table all && printf '%s\n' "$answer" | grep -m 4096 ' via ' | say_lines gateway
fi
[ -z "$found" ] || ask address ip -o addr show
say kept/found "$found"
say kept/roce "$roce"
say kept/nvswitches "$nvswitches"
