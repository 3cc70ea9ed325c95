#!/bin/sh
# Runs once on a guest, before systemd: moves every RDMA package from the system
# to the repository on its disk, which spares the lab a second image.
names=$(dpkg-query -W -f '${Package}\n' | grep -E 'rdma|verbs|libib|perftest')
for name in $names; do
	tree=/tmp/bare/$name
	mkdir -p "$tree/DEBIAN"
	dpkg-query -L "$name" | while read -r path; do
		if [ -f "$path" ] || { [ -L "$path" ] && [ ! -d "$path" ]; }; then echo "$path"; fi
	done | tar -cf - -T - 2>/dev/null | tar -xf - -C "$tree"
	for file in "/var/lib/dpkg/info/$name".* "/var/lib/dpkg/info/$name":*; do
		case $file in *.list | *'*') ;; *) cp "$file" "$tree/DEBIAN/${file##*.}" ;; esac
	done
	dpkg-query -s "$name" | grep -vE '^(Status:|Conffiles:| |$)' | tee "$tree/DEBIAN/control" >>/srv/apt/Packages
	dpkg-deb -Znone --build "$tree" "/srv/apt/$name.deb"
	printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' \
		"$name" "$(wc -c <"/srv/apt/$name.deb")" "$(sha256sum <"/srv/apt/$name.deb" | cut -d' ' -f1)" >>/srv/apt/Packages
done
rm -r /tmp/bare
# shellcheck disable=SC2086 # one word for each package
dpkg --purge $names
