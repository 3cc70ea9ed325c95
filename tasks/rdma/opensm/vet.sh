# Has the host's OpenSM read $settings and write them back, which touches no port.
# OpenSM itself would only log a mistake, and carry on.
rewrite() { printf %s "$settings" | opensm --config /dev/stdin --create-config "$1"; }
section remarks; rewrite /dev/null 2>&1 || exit
section understood; rewrite /dev/fd/3 3>&1 >/dev/null | cat
section help; opensm --help 2>&1 </dev/null
exit 0
