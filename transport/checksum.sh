checksum() {
	{ [ "${2:-$(wc -c <"$1")}" -gt 2000000 ] && checksum_line=$(openssl dgst -sha256 -r <"$1"); } 2>/dev/null ||
		if command -v sha256sum >/dev/null; then checksum_line=$(sha256sum <"$1"); else checksum_line=$(shasum -a 256 <"$1"); fi ||
		return 1
	echo "${checksum_line%% *}"
}
