# Connects to $address and $port. It prints one word and then, if $read is set, relays what the server sends.
if command -v bash >/dev/null; then
	# shellcheck disable=SC2016 # bash expands
	exec bash -c 'exec 3<>"/dev/tcp/$1/$2" && echo there && if [ "$3" ]; then exec cat <&3; fi' probe "$address" "$port" "$read"
elif ! command -v nc >/dev/null; then
	echo unable
elif [ "$read" ]; then
	echo there; exec nc "$address" "$port"
else
	nc -z "$address" "$port" && echo there
fi
