# A reset that was cut short would leave its port down.
trap '' HUP INT TERM PIPE

# bounce NETDEV puts back the routes and IPv6 addresses that the kernel drops
# with the link. Those that come back by themselves are refused, and no matter.
bounce() {
	saved=$(mktemp -d) || return
	ip -6 address save dev "$1" scope global >"$saved/addresses"
	ip -4 route save table all dev "$1" >"$saved/routes4"
	ip -6 route save table all dev "$1" >"$saved/routes6"
	ip link set dev "$1" down && sleep 1 && ip link set dev "$1" up
	status=$?
	{
		ip address restore <"$saved/addresses"
		ip route restore <"$saved/routes4"
		ip route restore <"$saved/routes6"
	} >/dev/null 2>&1
	rm -r "$saved"
	return $status
}
