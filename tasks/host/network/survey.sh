# shellcheck shell=sh disable=SC2154
# Describes a host's interfaces, and changes nothing. It follows apply.sh.

survey_host() {
	command -v ip >/dev/null || fail "the host needs the ip command, from iproute2"
	[ ! -d /run/systemd/system ] || echo systemd
	rdma_ports | sed 's/^/port /'
	for path in "$root"/sys/class/net/*; do
		[ ! -d "$path" ] || echo "interface ${path##*/}"
	done
	addresses=$(ip -o address show) || exit
	printf '%s\n' "$addresses" | sed 's/^/address /'
	client=${SSH_CONNECTION%% *}
	[ "$client" ] || return 0
	echo "client ${client%\%*}"
	ip -o route get fibmatch "${client%\%*}" 2>/dev/null | sed 's/^/route /'
}

# survey_link INTERFACE
survey_link() {
	path=$root/sys/class/net/$1
	for file in type mtu flags carrier mode address; do
		! read -r text <"$path/$file" || echo "$file $text"
	done 2>/dev/null
	[ ! -e "$path/master" ] || echo "master $(basename "$(readlink "$path/master")")"
	for upper in "$path"/upper_*; do
		[ ! -e "$upper" ] || echo "upper ${upper##*/upper_}"
	done
	ip -d -o link show dev "$1" 2>/dev/null | sed -n 's/.* maxmtu \([0-9]*\).*/maxmtu \1/p'
}

# survey_knobs KEY...
survey_knobs() {
	for key; do
		if text=$("get_$key" 2>&1); then verdict=has; else verdict=lacks; fi
		printf '%s %s %s\n' "$key" "$verdict" "$(printf %s "$text" | tr '\n' ' ')"
	done
}
