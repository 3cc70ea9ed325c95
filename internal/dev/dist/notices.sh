#!/bin/sh
# notices.sh PROGRAM...: prints the licences of Go and of every module that is linked into the programs.
set -eu
go=${GO:-go}
cd_module() { cd "$("$go" list -m -f '{{.Dir}}' "$1")"; }
heading() { printf '\n======== %s ========\n\n' "$1"; }

built=$("$go" version -m "$@")
echo "rdmarun contains the following software, under these terms. Its report page uses no library."

heading "The Go runtime and standard library"
# Distributions move Go's licence out of its folder. The Go project's modules carry the same text.
cat "$("$go" env GOROOT)/LICENSE" 2>/dev/null || (cd_module golang.org/x/sys && cat LICENSE)

printf '%s\n' "$built" | awk '$1 == "dep" { print $2, $3 }' | LC_ALL=C sort -u | while read -r module version; do (
	cd_module "$module"
	# Code that a module took from elsewhere has its licence in a subfolder.
	files=$(find . -name testdata -prune -o -type f ! -name '*.go' \( -iname 'licen[cs]e*' -o -iname 'copying*' \
		-o -iname 'notice*' -o -name PATENTS -o -name ATTRIB \) -print | LC_ALL=C sort)
	[ -n "$files" ] || { echo "$module has no licence file" >&2 && exit 1; }
	printf '%s\n' "$files" | while read -r file; do
		heading "$module $version: ${file#./}"
		cat "$file"
	done
) done
