# Follows facts.sh, and uses its functions and variables.
has ibnetdiscover && say can discover
for umad in /dev/infiniband/umad*; do
	[ -w "$umad" ] && say can open && break
done
if [ -n "$roce" ]; then
	heard=
	ask lldpctl lldpctl -f json0 && heard=yes
	for device in "$root"/sys/class/infiniband/*; do
		parent=
		read -r parent <"$device/parent"
		for netdev in "$device"/device/net/* ${parent:+"$root/sys/class/net/$parent"}; do
			[ -e "$netdev" ] || continue
			[ -e "$netdev/bonding_slave" ] && say bonded "${netdev##*/}"
			[ -n "$heard" ] || ask "lldptool/${netdev##*/}" lldptool -t -n -i "${netdev##*/}" &
		done
	done
fi
