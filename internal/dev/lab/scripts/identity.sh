#!/bin/sh
# Gives a host or guest its name, users and keys.
# shellcheck disable=SC2154 # the caller assigns the variables
rm -f /etc/hostname /etc/hosts /etc/resolv.conf /etc/ssh/ssh_host_* /etc/ssh/sshd_config.d/*
echo "$name" >/etc/hostname
printf %s "$names" >/etc/hosts
: >/etc/resolv.conf
hostname "$name"

for user in "$sudo_user" "$password_user"; do
	useradd --create-home --no-log-init --shell /bin/bash --password '*' "$user"
done
printf '%s:%s\n' "$password_user" "$password" | chpasswd --crypt-method SHA512
printf '%s\n' "$sudo_user ALL=(ALL:ALL) NOPASSWD: ALL" "$password_user ALL=(ALL:ALL) ALL" >/etc/sudoers.d/lab
chmod 440 /etc/sudoers.d/lab

(umask 077 && printf %s "$host_key" >/etc/ssh/ssh_host_ed25519_key)
for home in /root "/home/$sudo_user" "/home/$password_user"; do
	mkdir -p "$home/.ssh"
	printf %s "$client_key" >"$home/.ssh/authorized_keys"
	chown -R "${home##*/}:" "$home/.ssh"
done
