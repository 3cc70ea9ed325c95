# shellcheck shell=sh disable=SC2154
# Follows facts.sh, and uses its functions and variables.
has ibnetdiscover && printf 'can\tdiscover\n'
for umad in /dev/infiniband/umad*; do
	[ -w "$umad" ] && printf 'can\topen\n' && break
done
if [ -n "$roce" ]; then
	heard=
	ask lldpctl lldpctl -f json0 && heard=yes
	for device in "$root"/sys/class/infiniband/*; do
		parent=
		read -r parent <"$device/parent"
		for netdev in "$device"/device/net/* ${parent:+"$root/sys/class/net/$parent"}; do
			[ -e "$netdev" ] || continue
			[ -e "$netdev/bonding_slave" ] && printf 'bonded\t%s\n' "${netdev##*/}"
			[ -n "$heard" ] || ask "lldptool/${netdev##*/}" lldptool -t -n -i "${netdev##*/}" &
		done
	done
fi
