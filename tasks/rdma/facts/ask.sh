# The functions with which facts.sh, and the scripts that follow it, ask a host's tools.

has() { command -v "$1" >/dev/null; }

# capture TOOL... sets $answer to what a tool prints within its deadline, and $status. It fails if there is no such tool.
capture() {
	has "$1" || return
	# These wait for no daemon, and on nothing that a signal could end.
	case $* in dmesg | 'ip -o addr '* | 'od '* | *' --version') ;; *) has timeout && set -- timeout -k 10 10 "$@" ;; esac
	answer=$("$@" 2>&1 </dev/null)
	status=$?
}

# say_each KEY TEXT is say_lines without a process, or blank lines.
say_each() {
	set -f
	IFS='
'
	for line in $2; do say "$1" "$line"; done
	unset IFS
	set +f
}

# ask KEY TOOL... shows what a tool prints, and how it ended.
ask() {
	asked=$1
	shift
	capture "$@" || return 127
	say_each "$asked" "$answer"
	say "$asked/status" "$status"
	return "$status"
}

# from_uevent FOLDER NAME sets $content.
from_uevent() {
	while IFS='=' read -r name content; do
		[ "$name" = "$2" ] && return
	done <"$1/uevent"
	content=
	return 1
}
