# Describes a host's interfaces, and changes nothing. It follows apply.sh and the functions that read the ports.

survey_host() {
	command -v ip >/dev/null || fail "the host needs the ip command, from iproute2"
	[ ! -d /run/systemd/system ] || say systemd
	show_ports
	for path in "$root"/sys/class/net/*; do
		[ ! -d "$path" ] || say interface "${path##*/}"
	done
	addresses=$(ip -o address show) || exit
	printf %s "$addresses" | say_lines 'ip address'
	client=${SSH_CONNECTION%% *}
	[ "$client" ] || return 0
	say client "${client%\%*}"
	section 'ip route'; ip -o route get fibmatch "${client%\%*}" 2>/dev/null
}

# survey_link KEY INTERFACE
survey_link() {
	path=$root/sys/class/net/$2
	for file in type mtu flags carrier mode address; do show "$1/$file" "$path/$file"; done
	[ ! -e "$path/master" ] || say "$1/master" "$(basename "$(readlink "$path/master")")"
	for upper in "$path"/upper_*; do :; done
	[ ! -e "$upper" ] || say "$1/upper" "${upper##*/upper_}"
	section "$1/maxmtu"; ip -d -o link show dev "$2" 2>/dev/null | sed -n 's/.* maxmtu \([0-9]*\).*/\1/p'
}

# survey_rail INTERFACE PORT UNIT FILE... sets $rail, with which its keys begin.
survey_rail() {
	rail="rail $1"
	survey_link "$rail/link" "$1"
	survey_link "$rail/port" "$2"
	survey_claims "$rail" "$1" "$2"
	section "$rail/unit"; systemctl is-enabled "$3" 2>/dev/null
	shift 3
	for file; do
		[ ! -e "$file" ] || { section "$rail/file $file" && cat "$file"; } || exit
	done
}

# survey_knobs KEY... reads those whose variables are set.
survey_knobs() {
	for key; do
		eval "[ \"\$$key\" ]" || continue
		if text=$("get_$key" 2>&1); then say "$rail/has $key" "$text"; else say "$rail/lacks $key" "$text"; fi
	done
}
