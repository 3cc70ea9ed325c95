for release in "$root/etc/os-release" /etc/os-release /usr/lib/os-release; do
	[ -r "$release" ] || continue
	# shellcheck disable=SC1090 # the file is the host's
	(. "$release" && say distributions "$ID $ID_LIKE" && say codename "$VERSION_CODENAME")
	break
done
section kernel; uname -r
section ofed; ofed_info -s 2>/dev/null
[ ! -d "$root/sys/module/mlx_compat" ] || say vendor
