# Tells how instances of OpenSM stand, and changes nothing. It follows the functions that read the ports.
show_ports

# On the command line, every user could read the key.
query() {
	if [ "$m_key" ]; then echo "m_key=$m_key" | sminfo --config /dev/stdin "$@"; else sminfo "$@"; fi
}

# ask_instance GUID DEVICE PORT UNIT LOG
ask_instance() {
	section "$1/unit"; systemctl show -p ActiveState -- "$4"
	section "$1/own"; query -C "$2" -P "$3" -D 0 2>&1
	section "$1/master"; query -C "$2" -P "$3" 2>&1
	section "$1/listed"; saquery -C "$2" -P "$3" -s 2>&1
	section "$1/log"; tail -c 1000000 "$5" 2>/dev/null | grep -aE 'tables configured|-> OpenSM|ERR' | tail -n 200
}
