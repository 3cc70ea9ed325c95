# Follows facts.sh. Finds how a program can be bound near each card, by trying
# it: a cpuset or a node without processors makes either tool fail.
tried=' '
for device in "$root"/sys/class/infiniband/*; do
	node=-1 cpus=
	read -r node <"$device/device/numa_node"
	read -r cpus <"$device/device/local_cpulist"
	case $node in '' | *[!0-9]*) continue ;; esac
	case $tried in *" $node "*) continue ;; esac
	tried="$tried$node "
	if has numactl && numactl --cpunodebind="$node" --preferred="$node" true; then
		say "bind/$node" numactl
	elif [ -n "$cpus" ] && has taskset && taskset -c "$cpus" true; then
		say "bind/$node" taskset
	fi
done

if [ -n "$gpu_vendor" ]; then
	for device in "$root"/sys/bus/pci/devices/*; do
		vendor='' class=''
		read -r vendor <"$device/vendor"
		read -r class <"$device/class"
		case $vendor:$class in
		"$gpu_vendor":0x03* | "$gpu_vendor":0x12*) (cd -P -- "$device" && say gpu "$PWD") ;;
		esac
	done
fi
