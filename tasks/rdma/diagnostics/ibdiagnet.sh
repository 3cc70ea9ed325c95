command -v ibdiagnet >/dev/null || exit 127
mkdir -m 700 "$folder" || exit
trap 'rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT TERM PIPE
ibdiagnet -i "$device" -p "$port" -o "$folder" >"$folder/output.txt" 2>&1
status=$?
tar -cf - -C "$folder" . && exit $status
