module_state() {
	if [ -e "$root/sys/module/$1/initstate" ]; then echo loaded
	elif [ -d "$root/sys/module/$1" ] || tr - _ 2>/dev/null <"/lib/modules/$(uname -r)/modules.builtin" | grep -qF "/$1.ko"; then echo builtin
	elif modinfo -n "$1" >/dev/null 2>&1; then echo available
	else echo missing
	fi
}
