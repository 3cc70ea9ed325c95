#!/bin/sh
# Attaches an OpenSSH host to ibsim, and gives it a service manager.
# shellcheck disable=SC2154 # preload, simulator and systemctl are set by the caller
set -eu
name=$(hostname)

# The library unpacks its own sysfs into the working folder.
mkdir /usr/libexec/ibsim
for program in /usr/sbin/opensm /usr/sbin/ib* /usr/sbin/sm* /usr/sbin/saquery /usr/sbin/perfquery /usr/sbin/dump_fts; do
	grep -qsE 'lib(ibmad|ibumad|osmvendor)\.so' "$program" || continue
	real=/usr/libexec/ibsim/${program##*/}
	mv "$program" "$real"
	cat >"$program" <<-END
		#!/bin/sh
		[ -w . ] || cd /tmp
		LD_PRELOAD=$preload IBSIM_SERVER_NAME=$simulator SIM_HOST=$name exec $real "\$@"
	END
	chmod 755 "$program"
done

# sysfs takes no new folder, so /sys/class is made anew around the real net.
mkdir /run/net
mount --bind /sys/class/net /run/net
mount -t tmpfs -o mode=755 lab /sys/class
device=/sys/class/infiniband/ibsim0
mkdir -p /sys/class/net /sys/class/infiniband_mad $device/ports/1/gids
mount --bind /run/net /sys/class/net
echo 5 >/sys/class/infiniband_mad/abi_version
echo '1: CA' >$device/node_type
echo "$name ibsim0" >$device/node_desc
echo InfiniBand >$device/ports/1/link_layer

mkdir -p /run/systemd/system /var/cache/opensm
rm -f /etc/systemd/system/*.wants/opensm.service
printf %s "$systemctl" >/usr/local/sbin/systemctl
chmod 755 /usr/local/sbin/systemctl
