#!/bin/sh
# share.sh RDMARUN PREFIX: puts the man page, the completions, the manual and the NOTICES beside RDMARUN below PREFIX/share.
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
generate doc/rdmarun/grafana-dashboard.json monitoring dashboard
generate doc/rdmarun/prometheus-alerts.yaml monitoring alerts
# Pages that a later version dropped must not linger.
rm -rf "$share/doc/rdmarun/docs"
mkdir -p "$share/doc/rdmarun"
cp -R README.md CHANGELOG.md docs "$(dirname "$rdmarun")/NOTICES" "$share/doc/rdmarun"
chmod -R a+rX "$share/doc/rdmarun"
