for release in "$root/etc/os-release" /etc/os-release /usr/lib/os-release; do
	[ -r "$release" ] || continue
	# shellcheck disable=SC1090 # the file is the host's
	(. "$release" && say id "$ID" && say like "$ID_LIKE" && say release "$VERSION_ID" && say codename "$VERSION_CODENAME")
	break
done
kernel=$(uname -r)
say kernel "$kernel"
say ofed "$(ofed_info -s 2>/dev/null)"
[ ! -d "$root/sys/module/mlx_compat" ] || say vendor_loaded
