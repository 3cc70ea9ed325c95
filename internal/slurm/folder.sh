mkdir -m 700 "$folder" || exit 1
clean() { trap '' HUP TERM; rm -rf "$folder"; exit 1; }
trap clean EXIT HUP TERM
[ -z "$owner" ] || [ "$(id -u)" = "$owner" ] || chown "$owner" "$folder" || exit 1
echo "$mark"
while :; do sleep 60 & wait; done
