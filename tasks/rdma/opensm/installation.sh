# Describes the host's OpenSM, and changes nothing. $folder and $template are rdma_opensm's own files.

show_ports
say uid "$(id -u)"
say opensm "$(command -v opensm)"
! command -v sminfo >/dev/null || say sminfo
[ ! -d /run/systemd/system ] || say systemd

for file in /etc/opensm/opensm.conf /etc/rdma/opensm.conf /etc/opensm/partitions.conf /etc/rdma/partitions.conf; do
	! grep -qs '^[[:space:]]*[^#[:space:]]' "$file" || say site "$file"
done

for file in "$template" "$folder"/0x* /run/rdmarun-opensm.*.stale; do
	[ -f "$file" ] || continue
	section "file $file"
	cat "$file" || exit
done

unit() {
	section "unit $1"
	systemctl show -p LoadState -p ActiveState -p UnitFileState -p FragmentPath -p MainPID -- "$1" || exit
}

if [ -d /run/systemd/system ]; then
	unit opensm.service
	unit opensmd.service
	# Debian runs one of these for each port.
	for name in $(systemctl list-units --plain --no-legend 'opensm@*' | grep -o 'opensm@[0-9A-Za-z]*\.service'); do unit "$name"; done
	for link in /etc/systemd/system/*.wants/opensm@?*.service; do
		[ ! -L "$link" ] || unit "${link##*/}"
	done
	for file in "$folder"/0x*.conf; do
		guid=${file##*/}
		[ ! -f "$file" ] || unit "rdmarun-opensm@${guid%.conf}.service"
	done
fi

for file in $(cd "$root/proc" && grep -lxs opensm [0-9]*/comm); do
	section "process ${file%/comm}"
	tr '\0\n' '  ' 2>/dev/null <"$root/proc/${file%/comm}/cmdline"
done
exit 0
