# Gives the programs that have an RDMA device open, or hold a card's function for a guest. It expects $root.
describe_program() {
	name=
	IFS= read -r name <"$root/proc/$1/comm"
	say process "$1"
	say "name $1" "${name:-$2}"
	# A scheduler's jobs run in its service too, but not as the main process.
	if grep -qsx 'PPid:[[:space:]]*1' "$root/proc/$1/status" && grep -qs '/system\.slice/.*\.service$' "$root/proc/$1/cgroup"; then
		say "service $1"
	fi
}

# lends_card DESCRIPTOR succeeds if a file of /dev/vfio leads to a function of an RDMA card, or to what is unknown.
lends_card() {
	group=${1##*/}
	set -- "$root/sys/kernel/iommu_groups/${group#noiommu-}"/devices/*
	[ -e "$1" ] || set -- "$root/sys/class/vfio-dev/$group/device"
	[ -e "$1" ] || return 0
	for function; do
		{ read -r class <"$function/class" && read -r vendor <"$function/vendor"; } || return 0
		# rshim holds a BlueField's management function, which is of another class.
		case $class in 0x02* | 0x0c06*) ;; *) continue ;; esac
		if [ "$vendor" = 0x15b3 ] || [ -d "$function/physfn/infiniband" ]; then return 0; fi
	done
	return 1
}

{
	# shellcheck disable=SC2010 # one ls reads every link, where readlink would take a process for each
	(cd "$root/proc" && exec ls -ln . [0-9]*/fd) | grep -E '^[0-9]+/fd:$|-> /dev/infiniband/(uverbs|rdma_cm)|-> /dev/vfio/.*[0-9]$' |
		while read -r line; do
			case $line in
			*'-> /dev/vfio/'*) [ "$pid" ] && lends_card "$line" && describe_program "$pid" && say "domain $pid" && pid= ;;
			*'-> '*) [ -z "$pid" ] || describe_program "$pid" && pid= ;;
			*) pid=${line%/fd:} ;;
			esac
		done

	# Only root sees others' open files, but the kernel tells anyone who has a protection
	# domain, which all traffic needs. Listing queue pairs would query the card for each.
	if command -v rdma >/dev/null; then
		seen=' '
		rdma resource show pd | while read -r line; do
			case $line in *' pid '[1-9]*) line=${line#* pid } ;; *) continue ;; esac
			pid=${line%% *}
			case $seen in *" $pid "*) continue ;; esac
			case $line in *' comm '*) line=${line#* comm } ;; *) line='a program' ;; esac
			seen="$seen$pid "
			describe_program "$pid" "$line"
			say "domain $pid"
		done
	fi
} 2>/dev/null
