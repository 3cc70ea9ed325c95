# Searches PATH for $1 itself, since command -v would also find built-ins. Its one line tells a
# program that cannot start from one that fails; the program's own output follows, and async jobs store both.
rdmarun_found=missing
rdmarun_try() {
	if [ -f "$1" ] && [ -x "$1" ]; then rdmarun_found=started rdmarun_program=$1; return; fi
	[ -e "$1" ] && rdmarun_found=denied
	return 1
}
case $1 in
*/*) rdmarun_try "$1" ;;
*)	rdmarun_rest=$PATH:
	while [ -n "$rdmarun_rest" ]; do
		rdmarun_folder=${rdmarun_rest%%:*} rdmarun_rest=${rdmarun_rest#*:}
		rdmarun_try "${rdmarun_folder:-.}/$1" && break
	done ;;
esac
echo $rdmarun_found
[ $rdmarun_found = started ] || exit 0
case $1 in -*/*) set -- "./$1" ;; -*) set -- "$rdmarun_program" ;; esac
