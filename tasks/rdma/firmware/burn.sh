# flint itself would burn an older image, and one without a PSID. So each fact
# that the plan rests on is read again, by flint and under the host's lock.

fail() { printf '%s\n' "$*"; exit 1; }

field() { printf '%s\n' "$answer" | sed -n "s/^$1: *//p" | sed 's/ *$//'; }

plain() { printf '%s\n' "$1" | sed 's/\.0*\([0-9]\)/.\1/g'; }

# query -i FILE or -d DEVICE sets $psid and $version.
query() {
	answer=$("$flint" "$1" "$2" query 2>&1) || fail "$answer"
	psid=$(field PSID) version=$(plain "$(field 'FW Version')")
}

# verify FILE PSID VERSION. Of an encrypted image flint checks only the device data, whatever it says.
verify() {
	"$flint" -i "$1" verify || fail "$flint finds the image for $2 damaged, or is too old for it; nothing was burned"
	query -i "$1"
	[ "$psid $version" = "$2 $(plain "$3")" ] || fail "$flint reads the image as '$psid $version', not '$2 $3'; nothing was burned"
}

# burn DEVICE FILE PSID FROM TO
burn() {
	query -d "$1"
	[ "$psid" = "$3" ] || fail "$1 has PSID '$psid', not $3; it was not burned"
	# The halves of a Socket Direct card have two slots and one flash.
	[ "$version" != "$(plain "$5")" ] || return 0
	[ "$version" = "$(plain "$4")" ] || fail "$1 now has version '$version', not $4; it was not burned"
	"$flint" -d "$1" -i "$2" -y burn || exit
}
