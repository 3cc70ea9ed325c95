#!/bin/sh
# Written by rdmarun, which replaces any edits.
#
#   rdmarun-tune show|apply governor NAME
#   rdmarun-tune show|apply interrupts [DEVICES]
#
# show prints what apply would set. apply waits a minute for that many devices.

root=${RDMA_SYSROOT-} mode=$1 status=0

# put FILE OLD NEW
put() {
	if [ "$mode" = show ]; then
		echo "set ${1#"$root"} $2 $3"
	elif ! { echo "$3" >"$1"; } 2>/dev/null; then
		echo "cannot write $3 to $1" >&2
		status=1
	fi
}

governor() {
	for folder in "$root"/sys/devices/system/cpu/cpu[0-9]*/cpufreq; do
		# A processor that is offline cannot be read.
		{ read -r now <"$folder/scaling_governor"; } 2>/dev/null || continue
		echo "found ${folder%/*}"
		[ "$now" = "$1" ] || put "$folder/scaling_governor" "$now" "$1"
	done
}

# expand turns 0-2,8 into "0 1 2 8 ".
expand() {
	rest=$1, numbers=
	while [ "${rest#,}" ]; do
		range=${rest%%,*} rest=${rest#*,}
		number=${range%-*}
		while [ "$number" -le "${range#*-}" ]; do
			numbers="$numbers$number " number=$((number + 1))
		done
	done
}

count_devices() {
	count=0
	for device in "$root"/sys/class/infiniband/*; do
		[ ! -d "$device/device/msi_irqs" ] || count=$((count + 1))
	done
}

# An interrupt that is already within its card's node stays where it is. The
# others are dealt out over the node's processors.
place() {
	node=-1 local_list=
	{ read -r node <"$1/device/numa_node" && read -r local_list <"$1/device/local_cpulist"; } 2>/dev/null
	if [ "$node" -lt 0 ] || [ -z "$local_list" ]; then
		echo "nodeless ${1##*/}"
		return
	fi
	expand "$local_list"
	near=$numbers turn=$numbers
	for irq in "$1"/device/msi_irqs/*; do
		file=$root/proc/irq/${irq##*/}/smp_affinity_list
		{ read -r now <"$file"; } 2>/dev/null || continue
		echo "found ${1##*/}"
		next=${turn%% *}
		turn="${turn#* }$next "
		expand "$now"
		for number in $numbers; do
			case " $near" in *" $number "*) ;; *) put "$file" "$now" "$next" && break ;; esac
		done
	done
}

interrupts() {
	waited=0
	while count_devices && [ "$mode" = apply ] && [ "$count" -lt "${1:-0}" ] && [ $((waited += 1)) -le 60 ]; do sleep 1; done
	if [ "$mode" = apply ] && [ "$count" -lt "${1:-0}" ]; then
		echo "only $count of $1 RDMA devices appeared" >&2
		status=1
	fi
	for device in "$root"/sys/class/infiniband/*; do
		[ -d "$device/device/msi_irqs" ] || continue
		echo "device ${device##*/}"
		place "$device"
	done
}

case $mode:$2 in
show:governor) governor "$3" ;;
show:interrupts) interrupts ;;
apply:governor) governor "$3" >/dev/null ;;
apply:interrupts) interrupts "$3" >/dev/null ;;
*) echo "usage: rdmarun-tune show|apply governor|interrupts ARGUMENT" >&2 && status=2 ;;
esac
exit $status
