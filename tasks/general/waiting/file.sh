# Only stat's own words tell a file that is absent from one that is hidden.
if ! error=$(stat -L "$file" 2>&1 >/dev/null); then
	case $error in *'No such file'* | *'Not a directory'*) exit 0 ;; esac
	echo "$error" >&2; exit 1
fi
section content
[ "$search" ] || exit 0
[ -f "$file" ] || { echo "it is not a file" >&2; exit 1; }
# tail would believe the size of a file in /sys.
if [ "$(stat -L -c %s "$file")" -gt 8388608 ]; then tail -c 8388608 "$file"; else cat "$file"; fi || [ ! -e "$file" ]
