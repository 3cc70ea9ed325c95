if [ -r /proc/net/tcp ]; then
	section sockets; grep -hs ":$port " /proc/net/tcp /proc/net/tcp6
	section own; sed -n '/|--/h; /32 host LOCAL/{g;p;}' /proc/net/fib_trie 2>/dev/null; cat /proc/net/if_inet6 2>/dev/null
	section order; printf '\1\0' | od -An -tu2
fi
