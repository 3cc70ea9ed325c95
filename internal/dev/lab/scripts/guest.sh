#!/bin/sh
# Runs once on a guest, before systemd: the management network and sshd.
# shellcheck disable=SC2154 # the caller assigns the variables
cat >/etc/systemd/network/10-management.network <<END
[Match]
Name=eth0
[Network]
Address=$management_address/24
LinkLocalAddressing=no
END
ln -s /lib/systemd/system/systemd-networkd.service /etc/systemd/system/multi-user.target.wants/
echo 'HostKey /etc/ssh/ssh_host_ed25519_key' >/etc/ssh/sshd_config.d/lab.conf

# An emulated processor has no time to spare: nothing may wake during a measurement.
for unit in timers.target getty.target; do
	ln -sf /dev/null "/etc/systemd/system/$unit"
done

# On a starved machine, units that are merely slow must not be given up on.
mkdir -p /etc/systemd/system.conf.d /etc/systemd/system/service.d
printf '%s\n' '[Manager]' DefaultTimeoutStartSec=15min >/etc/systemd/system.conf.d/lab.conf
printf '%s\n' '[Service]' WatchdogSec=0 >/etc/systemd/system/service.d/lab.conf

echo '* - memlock unlimited
root - memlock unlimited' >/etc/security/limits.d/lab.conf
