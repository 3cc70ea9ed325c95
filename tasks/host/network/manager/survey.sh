# shellcheck shell=sh
# Tells which network managers a host has, and what they make of an interface.

stanza_patterns() {
	while read -r keyword pattern _; do
		case $pattern in /*) ;; *) pattern=/etc/network/$pattern ;; esac
		case $keyword in
		source) printf '%s\n' "$pattern" ;;
		source-directory) printf '%s\n' "${pattern%/}/*" ;;
		esac
	done </etc/network/interfaces
}

survey_managers() {
	if command -v netplan >/dev/null; then
		echo has netplan
		for file in /etc/netplan/*.yaml; do [ ! -e "$file" ] || echo uses netplan; done
	fi
	if command -v ifquery >/dev/null && [ -e /etc/network/interfaces ]; then
		echo has ifupdown
		stanza_patterns | sed 's/^/sourced /'
		{ ifquery --list; ifquery --list --allow=hotplug; } | grep -qvx lo && echo uses ifupdown
	fi
	[ "$(nmcli -t -f RUNNING general)" != running ] || echo has networkmanager
	! systemctl is-active --quiet systemd-networkd || echo has networkd
} 2>/dev/null

# survey_claims INTERFACE PORT. A partition that is yet to be made goes by its port.
survey_claims() {
	case $(nmcli -g GENERAL.STATE device show "$1" || nmcli -g GENERAL.STATE device show "$2") in
	'' | '10 '*) ;;
	*)
		echo managed
		nmcli -t -f DEVICE,UUID,FILENAME connection show --active | while IFS=: read -r device uuid file; do
			[ "$device" != "$1" ] || printf 'profile %s %s\n' "$uuid" "$file"
		done
		;;
	esac
	if systemctl is-active --quiet systemd-networkd; then
		networkctl --no-pager --full --lines=0 status "$1" | sed -n 's|^ *Network File: /|network /|p'
	fi
	word=$(printf '%s\n' "$1" | sed 's/\./\\./g')
	if command -v netplan >/dev/null; then
		grep -lsE "^([^#]*[ {,])?([\"']?${word}[\"']? *:|(set-)?name: *[\"']?${word}[\"']? *([,}#]|\$))" \
			/etc/netplan/*.yaml /run/netplan/*.yaml /lib/netplan/*.yaml | sed 's/^/yaml /'
	fi
	if command -v ifquery >/dev/null; then
		# shellcheck disable=SC2046 # the patterns are to be expanded
		grep -lsE "^[[:space:]]*iface[[:space:]]+${word}[[:space:]]" /etc/network/interfaces $(stanza_patterns) | sed 's/^/stanza /'
	fi
} 2>/dev/null
