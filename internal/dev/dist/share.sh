#!/bin/sh
# share.sh RDMARUN PREFIX: puts the man page, the completions and the manual below PREFIX/share.
set -eu
umask 022
rdmarun=$1 share=$2/share

generate() {
	mkdir -p "$(dirname "$share/$1")"
	file=$share/$1
	shift
	"$rdmarun" "$@" >"$file"
}

generate man/man1/rdmarun.1 man
generate bash-completion/completions/rdmarun completion bash
generate zsh/site-functions/_rdmarun completion zsh
generate fish/vendor_completions.d/rdmarun.fish completion fish
# Pages that a later version dropped must not linger.
rm -rf "$share/doc/rdmarun/docs"
mkdir -p "$share/doc/rdmarun"
cp -R README.md CHANGELOG.md docs "$share/doc/rdmarun"
chmod -R a+rX "$share/doc/rdmarun"
