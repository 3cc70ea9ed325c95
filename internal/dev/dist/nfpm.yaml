# dist.sh runs nfpm in a folder that holds bin/ and share/.
name: rdmarun
arch: ${ARCH}
version: ${NUMBER}
version_schema: none
section: admin
maintainer: The rdmarun project
description: |-
  Set up and validate InfiniBand and RoCE clusters over SSH
  Runs Ansible-style playbooks on all hosts at once, measures the fabric with
  perftest, and writes a report that names the bad port.
contents:
  - {src: bin/rdmarun, dst: /usr/bin/rdmarun}
  - {src: share/man/man1/rdmarun.1.gz, dst: /usr/share/man/man1/rdmarun.1.gz}
  - {src: share/bash-completion/completions/rdmarun, dst: /usr/share/bash-completion/completions/rdmarun}
  - {src: share/fish/vendor_completions.d/rdmarun.fish, dst: /usr/share/fish/vendor_completions.d/rdmarun.fish}
  - {src: share/zsh/site-functions/_rdmarun, dst: /usr/share/zsh/vendor-completions/_rdmarun, packager: deb}
  - {src: share/zsh/site-functions/_rdmarun, dst: /usr/share/zsh/site-functions/_rdmarun, packager: rpm}
  - {src: share/doc/rdmarun, dst: /usr/share/doc/rdmarun, type: tree}
