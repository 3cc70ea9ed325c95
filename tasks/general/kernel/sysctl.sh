# Describes the parameter $name, and lists the files that are read at boot. Those other than $ours are left in "$@".
[ ! -f "$root/proc/sys/$name" ] || say known
[ ! -d /run/systemd/system ] || say systemd
if now=$(cat "$root/proc/sys/$name" 2>/dev/null); then say now "$now"; fi
for file in /usr/lib/sysctl.d/*.conf /usr/local/lib/sysctl.d/*.conf /run/sysctl.d/*.conf /etc/sysctl.d/*.conf; do
	if [ "$(readlink -f "$file")" = "$(readlink -f "$ours")" ]; then
		say boot "$file" && say "ours $file"
	elif [ -r "$file" ]; then
		say boot "$file" && set -- "$@" "$file"
	fi
done
