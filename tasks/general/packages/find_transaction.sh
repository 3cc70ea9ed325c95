# Only shells' command lines are read, since that of a hung program may hang its reader.
cd /proc || exit
# shellcheck disable=SC2013 # the paths hold no space
for file in $(grep -lxs sh [0-9]*/comm); do
	if [ "$(tr '\0' ' ' <"${file%/comm}/cmdline")" = "$shell " ]; then printf %s "${file%/comm}"; break; fi
done 2>/dev/null
