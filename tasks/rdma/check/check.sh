# Follows facts.sh, and uses its functions. Expects $lock,
# which a job holds while it burns firmware or installs a driver.

# either KEY TOOL OTHER ARGUMENT... asks a vendor's tool, or else its open twin.
either() {
	key=$1 tool=$2 twin=$3
	shift 3
	ask "$key" "$tool" "$@"
	[ $? -ne 127 ] || ask "$key" "$twin" "$@"
}

# read_link reads the port of $rdma, which is at $address. It fails if mlxlink cannot.
read_link() {
	status=127 answer=
	either "mlxlink/$rdma" mlxlink mstlink -d "$address" -m -c --rx_fec_histogram --show_histogram --json
	case $status:$answer in
	*'Status Opcode'*) ;;
	12[47]:* | 137:*) return 1 ;;
	*) either "mlxlink/$rdma" mlxlink mstlink -d "$address" -m -c --json ;; # An old one knows no histogram.
	esac
	case $answer in *'Status Opcode'*) ;; *) return 1 ;; esac
	# A count says nothing of its age, so a link that has had errors is watched.
	for name in 'Symbol Errors' 'Effective Physical Errors'; do
		case $answer in *"\"$name\""*) ;; *) continue ;; esac
		case ${answer#*"\"$name\""*\"} in
		0*) break ;;
		[1-9]*)
			sleep 3
			either "watched/$rdma" mlxlink mstlink -d "$address" -c --json
			break
			;;
		esac
	done
	return 0
}

while read -r name _ content _; do
	[ "$name" = Uid: ] && say uid "$content" && break
done </proc/self/status
# shellcheck disable=SC3045 # every shell of Linux has it
say memlock "$(ulimit -l)"
while read -r name content; do
	[ "$name" = CapEff: ] && say capabilities "$content"
done <"$root/proc/self/status"

last=
for file in "$root"/sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor; do
	read -r content <"$file" && [ "$content" != "$last" ] && say governor "$content" && last=$content
done
show scaling_driver "$root/sys/devices/system/cpu/cpu0/cpufreq/scaling_driver"
for folder in "$root"/sys/devices/system/node/node[0-9]*; do
	[ -d "$folder" ] && say node "${folder##*/}"
done
for name in ib_core ib_uverbs nvidia nvidia_peermem nv_peer_mem; do
	[ -d "$root/sys/module/$name" ] && say module "$name"
done
[ -d "$root/sys/class/infiniband_verbs" ] && say module ib_uverbs
for folder in "$root"/sys/class/iommu/dmar* "$root"/sys/class/iommu/ivhd*; do
	[ -e "$folder" ] && say iommu "${folder##*/}" && break
done
show nvidia "$root/proc/driver/nvidia/version"

gpus=
for folder in "$root"/sys/bus/pci/devices/*; do
	read -r class <"$folder/class" || continue
	case $class in
	0x02* | 0x0c06*) ;;
	0x0302* | 0x0380* | 0x1200*) gpus=yes ;;
	*) continue ;;
	esac
	key=pci/${folder##*/}
	say pci "${folder##*/}"
	say "$key/class" "$class"
	show "$key/vendor" "$folder/vendor"
	show "$key/device" "$folder/device"
	show "$key/iommu" "$folder/iommu_group/type"
	from_uevent "$folder" DRIVER && say "$key/driver" "$content"
	resolve "$folder" && say "$key/path" "$resolved"
	[ -e "$folder/physfn" ] && say "$key/physfn"
	[ -e "$folder/infiniband" ] && say "$key/infiniband"
done
if [ -n "$gpus" ]; then
	if capture lspci -D -vv -d ::0604; then
		printf '%s\n' "$answer" | grep -E '^[0-9a-f]{4,}:|ACSCtl:|access denied' | say_lines lspci
		say lspci/status "$status"
	fi &
fi
[ -z "$found" ] || ask ibv_devinfo ibv_devinfo &

for file in sys_vendor product_name product_serial bios_version; do show "dmi/$file" "$root/sys/class/dmi/id/$file"; done
# The second member of a bond has no RDMA device.
for netdev in "$root"/sys/class/net/*; do
	[ -e "$netdev/device" ] && say netdev "${netdev##*/}" && show "carrier/${netdev##*/}" "$netdev/carrier_changes"
done
IFS=. read -r content name </proc/uptime && say uptime "$content"
if [ -n "$found" ] && capture dmesg; then
	if events=$(printf '%s\n' "$answer" | grep -iE ':[0-9a-f]{2}\.[0-7]:? .*(link (is )?down|cable|sufficient power|temperature|heat|fatal|compromised)'); then
		printf '%s\n' "$events" | tail -n 1000 | say_lines dmesg
	fi
	say dmesg/status "$status"
fi &

# The vendor's tools take a semaphore on the card, which a burn needs. The shared
# lock also holds back a job that would start meanwhile.
burning=
if [ -r "$lock" ] && has flock; then
	exec 8<"$lock"
	flock -n -s 8 || burning=yes
fi
grep -qsxE '(mst)?flint(_ext)?|(mlx|mst)fw(manager|reset)|mlxup|mlxburn' "$root"/proc/[0-9]*/comm </dev/null && burning=yes
[ -z "$burning" ] || say burning yes

slots=' '
# Where both are installed, the first may not work.
flint=flint
has flint && { ! has mstflint || { capture flint --version && [ "$status" != 127 ]; }; } || flint=mstflint
# One call tells whether the kernel knows of any flash.
[ -n "$found" ] && [ -z "$burning" ] && capture devlink dev info && case $answer in *stored:*) ;; *) false ;; esac && devlink=yes || devlink=
for device in "$root"/sys/class/infiniband/*; do
	rdma=${device##*/}
	if resolve "$device/device/driver/module"; then
		say "driver/$rdma/module" "$resolved"
		show "driver/$rdma/version" "$resolved/version"
		show "driver/$rdma/taint" "$resolved/taint"
	fi
	if [ -n "$burning" ] || [ -e "$device/device/physfn" ] || internal; then continue; fi
	from_uevent "$device/device" PCI_SLOT_NAME || { resolve "$device/device" && content=${resolved##*/}; }
	case $content in
	[0-9a-f]*:*:*.[0-7]) address=$content ;;
	*) continue ;;
	esac
	flash=
	case $slots in
	*" ${address%.*} "*) ;;
	*) flash=yes slots="$slots${address%.*} " ;;
	esac
	{
		if [ -n "$flash" ] && [ -r "$device/device/vpd" ] && capture od -An -v -tx1 -w512 -N512 "$device/device/vpd"; then
			say "vpd/${address%.*}" "$answer"
		fi
		if [ -n "$flash" ] && [ -e "$device/board_id" ]; then
			# The driver tells anyone, and without opening the flash.
			[ -n "$devlink" ] && ask "devlink/$rdma" devlink dev info "pci/$address"
			case $?:$answer in
			0:*stored:*) ;;
			*) ask "flint/$rdma" "$flint" -d "$address" query ;;
			esac
		fi
		# mlxlink knows only the cards that give each port a function of its own.
		if [ ! -e "$device/board_id" ] || [ -e "$device/ports/2" ] || ! read_link; then
			for netdev in "$device"/device/net/*; do
				[ -e "$netdev" ] && ask "ethtool/${netdev##*/}" ethtool -m "${netdev##*/}"
			done
		fi
	} &
done
