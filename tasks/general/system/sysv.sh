init_script() {
	if command -v service >/dev/null; then service "$@"
	elif [ -x "/etc/init.d/$1" ]; then name=$1 && shift && "/etc/init.d/$name" "$@"
	else echo "$1: unrecognized service" >&2; return 1; fi
}

# starts_at_boot NAME
starts_at_boot() {
	if command -v chkconfig >/dev/null; then chkconfig "$1" >/dev/null 2>&1; return; fi
	for link in /etc/rc[2345].d/S[0-9][0-9]"$1"; do [ ! -e "$link" ] || return 0; done
	return 1
}
