# shellcheck shell=sh
# Finds flint, and has it describe a card without changing anything.

flint=
for tool in flint mstflint; do
	if "$tool" -v >/dev/null 2>&1; then flint=$tool && break; fi
done
echo "flint: $flint"

describe() {
	[ "$flint" ] || return 0
	if answer=$("$flint" -d "$1" query 2>&1 </dev/null); then
		printf '%s\n' "$answer"
	else
		printf 'error: exit status %s: %s\n' "$?" "$(printf '%s' "$answer" | tr '\n' ' ')"
	fi
}
