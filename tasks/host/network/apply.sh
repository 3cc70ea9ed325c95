# shellcheck shell=sh disable=SC2154,SC2034
# Reads and sets what no network manager does, for the interface $net.
# `sh apply.sh INTERFACE` applies the file INTERFACE.conf beside it.
# get_KEY prints a setting, or nothing while what holds it is missing. set_KEY sets it.

PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# rdma_ports prints each port's device, number and interface.
rdma_ports() {
	for port in "$root"/sys/class/infiniband/*/ports/*; do
		[ -d "$port" ] || continue
		device=${port%/ports/*} found=
		read -r found <"$port/gid_attrs/ndevs/0" || read -r found <"$device/parent" ||
			for candidate in "$device"/device/net/*; do
				read -r number <"$candidate/dev_port" && [ "$((number + 1))" = "${port##*/}" ] &&
					[ ! -e "$candidate/parent" ] && found=${candidate##*/}
			done
		echo "${device##*/} ${port##*/} $found"
	done 2>/dev/null
}

# find_port sets $device and $port.
find_port() {
	read -r device port <<END
$(rdma_ports | while read -r device port found; do
		[ "$found" != "$net" ] || [ "${soft_device:-$device}" != "$device" ] || echo "$device $port"
	done)
END
	[ "$device" ]
}

get_soft_device() {
	command -v rdma >/dev/null || fail "the host needs the rdma command, from iproute2"
	! find_port || echo "$device"
}
set_soft_device() { modprobe rdma_rxe && rdma link add "$1" type rxe netdev "$net"; }

get_pkey() { [ ! -e "$root/sys/class/net/$net" ] || cat "$root/sys/class/net/$net/pkey"; }
set_pkey() { ip link set dev "$parent" up && ip link add link "$parent" name "$net" type ipoib pkey "$1"; }

get_mode() { [ ! -e "$root/sys/class/net/$net" ] || cat "$root/sys/class/net/$net/mode"; }
set_mode() {
	# NVIDIA's driver changes mode only while the interface is down.
	if ! (echo "$1" >"$root/sys/class/net/$net/mode") 2>/dev/null; then
		ip link set dev "$net" down && echo "$1" >"$root/sys/class/net/$net/mode"
		ip link set dev "$net" up
	fi
	# At boot the manager may have asked for the MTU before the mode allowed it.
	[ -z "$mtu" ] || ip link set dev "$net" mtu "$mtu"
}

has_mlnx_qos() {
	case $(readlink "$root/sys/class/net/$net/device/driver") in
	*/mlx*) command -v mlnx_qos >/dev/null && return ;;
	esac
	command -v dcb >/dev/null || fail "the host needs dcb, from iproute2 5.11 or later, or NVIDIA's mlnx_qos"
	return 1
}

# ask COMMAND leaves the output in $answer. mlnx_qos complains on standard output.
ask() { answer=$("$@" 2>&1) || fail "the driver does not seem to support it ($1: $answer)"; }

get_trust() {
	if has_mlnx_qos; then
		ask mlnx_qos -i "$net"
		printf '%s\n' "$answer" | sed -n 's/^Priority trust state: //p' | grep -xE 'pcp|dscp' || fail "mlnx_qos shows no trust state"
	else
		# A driver trusts DSCP for as long as it has a mapping for one.
		ask dcb app show dev "$net" dscp-prio
		case $answer in *dscp-prio*) echo dscp ;; *) echo pcp ;; esac
	fi
}
set_trust() {
	if has_mlnx_qos; then
		ask mlnx_qos -i "$net" --trust "$1"
	elif [ "$1" = pcp ]; then
		ask dcb app flush dev "$net" dscp-prio
	else
		set --
		while [ $# -lt 64 ]; do set -- "$@" "$#:$(($# / 8))"; done
		ask dcb app replace dev "$net" dscp-prio "$@"
	fi
}

# pfc and ecn are a flag for each priority, as in 0,0,0,1,0,0,0,0.
get_pfc() {
	if has_mlnx_qos; then
		ask mlnx_qos -i "$net"
	else
		ask dcb pfc show dev "$net" prio-pfc
	fi
	printf '%s\n' "$answer" | sed -n 's/[0-7]:on/1/g; s/[0-7]:off/0/g; s/^prio-pfc *//p; s/^[[:space:]]*enabled *//p' |
		sed 's/ *$//; s/  */,/g' | grep -xE '[01](,[01]){7}' || fail "the answer shows no PFC settings: $answer"
}
set_pfc() {
	if has_mlnx_qos; then
		ask mlnx_qos -i "$net" --pfc "$1"
	else
		flags=$(echo "$1" | sed 's/0/off/g; s/1/on/g; s/,/ /g')
		set --
		for flag in $flags; do set -- "$@" "$#:$flag"; done
		ask dcb pfc set dev "$net" prio-pfc "$@"
	fi
}

# A priority on which only one of the two roles is enabled shows as x.
get_ecn() {
	folder=$root/sys/class/net/$net/ecn flags=
	[ -d "$folder" ] || fail "the driver has no switches for ECN in $folder; only NVIDIA's OFED has them. Leave ecn out to keep the firmware's setting"
	for priority in 0 1 2 3 4 5 6 7; do
		read -r notifies <"$folder/roce_np/enable/$priority" && read -r reacts <"$folder/roce_rp/enable/$priority" || return
		[ "$notifies" = "$reacts" ] || reacts=x
		flags=$flags,$reacts
	done
	echo "${flags#,}"
}
set_ecn() {
	priority=0
	for flag in $(echo "$1" | tr , ' '); do
		for role in np rp; do
			[ "$flag" = x ] || echo "$flag" >"$root/sys/class/net/$net/ecn/roce_$role/enable/$priority" || return
		done
		priority=$((priority + 1))
	done
}

# cm_default mode|tos [FLAG ARGUMENT TEXT] prints a default of rdma_cm, after
# setting it. The kernel keeps it when the folder that shows it is removed.
cm_default() {
	folder=$root/sys/kernel/config/rdma_cm
	if [ $# -gt 1 ] && [ ! -d "$folder" ]; then
		modprobe rdma_cm
		[ -d "$folder" ] || mount -t configfs configfs "${folder%/*}"
		[ -d "$folder" ] || fail "the kernel has no $folder"
	fi
	find_port && [ -d "$folder" ] || return 0
	if command -v "cma_roce_$1" >/dev/null; then
		"cma_roce_$1" -d "$device" -p "$port" ${2:+"$2" "$3"}
		return
	fi
	made='' file=$folder/$device/ports/$port/default_roce_$1
	[ -d "$folder/$device" ] || { mkdir "$folder/$device" && made=yes; } || return
	[ $# = 1 ] || echo "$4" >"$file"
	cat "$file"
	status=$?
	[ -z "$made" ] || rmdir "$folder/$device"
	return $status
}

get_roce_version() { ask cm_default mode && echo "${answer##*RoCE v}"; }
set_roce_version() {
	if [ "$1" = 1 ]; then cm_default mode -m 1 'IB/RoCE v1'; else cm_default mode -m 2 'RoCE v2'; fi
}

get_tos() { cm_default tos; }
set_tos() { cm_default tos -t "$1" "$1"; }

# ensure KEY VALUE believes only what it reads back: cma_roce_mode and
# cma_roce_tos exit 0 when the kernel refuses, and firmware may overrule mlnx_qos.
ensure() {
	[ "$("get_$1" 2>/dev/null)" != "$2" ] || return 0
	said=$("set_$1" "$2" 2>&1 >/dev/null)
	now=$("get_$1")
	[ "$now" != "$2" ] || return 0
	printf '%s\n' "$net cannot take $1 $2: it has ${now:-none}${said:+ ($said)}" >&2
	return 1
}

# load FILE reads settings as text, never as commands.
load() {
	while IFS='=' read -r key text; do
		case $key in
		at_boot | ecn | mode | mtu | parent | pfc | pkey | roce_version | soft_device | tos | trust) eval "$key=\$text" ;;
		esac
	done <"$1"
}

apply_at_boot() {
	net=$1 root='' failed=0 tries=0
	load "${0%/*}/$net.conf" || exit
	for key in $at_boot; do
		case $key in
		roce_version | tos)
			# A card's RDMA device appears after its interface.
			until find_port || [ $((tries += 1)) -gt 60 ]; do sleep 1; done
			;;
		esac
		eval "ensure $key \"\$$key\"" || failed=1
	done
	exit $failed
}

case $0 in */apply.sh) apply_at_boot "$1" ;; esac
