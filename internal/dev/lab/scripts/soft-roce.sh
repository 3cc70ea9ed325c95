#!/bin/sh
# Runs once on a guest, before systemd: rxe0 on the fabric NIC at every boot.
# shellcheck disable=SC2154 # the caller assigns the variables
cat >/etc/systemd/system/soft-roce.service <<END
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=modprobe virtio_net
ExecStart=ip address add $fabric_address/24 dev $fabric_nic
ExecStart=ip link set $fabric_nic mtu $fabric_mtu up
ExecStart=modprobe rdma_rxe
ExecStart=rdma link add rxe0 type rxe netdev $fabric_nic
END
ln -s ../soft-roce.service /etc/systemd/system/multi-user.target.wants/
