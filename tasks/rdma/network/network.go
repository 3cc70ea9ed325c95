// Package network holds the modules that configure a fabric's interfaces.
//
// A task is planned from a survey of the host, made by a job that undoes it
// unless it is confirmed, and confirmed by a second survey over a new connection.
package network

import (
	"context"

	"rdmarun/internal/module"
)

const sharedDetails = `Addresses and MTU are written to a file of rdmarun's own for netplan, NetworkManager, ifupdown or networkd, whichever the host uses. An interface that is already defined elsewhere is refused, unless take_over is set. A setting that the task leaves out stays as it is. The task needs root.

A change to the interface that carries the SSH session, or to one that is in use on a busy host, is refused unless forced. The host undoes any change by itself unless rdmarun can connect anew and read the settings back.

The result has interfaces, a list with name, addresses and manager.`

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{
		module.New(module.Info{
			Name:    "rdma_ipoib",
			Summary: "Configure IP over InfiniBand: addresses, mode, MTU and partitions.",
			Details: sharedDetails,
			Example: `- name: Address two rails, so that gpu017 gets 10.10.0.17 and 10.11.0.17
  become: true
  rdma_ipoib:
    mode: datagram
    rails:
      - {interface: mlx5_0, subnet: 10.10.0.0/16}
      - {interface: mlx5_1, subnet: 10.11.0.0/16}

- name: Join the storage partition
  become: true
  rdma_ipoib:
    interface: ib0
    pkey: 0x8001
    address: "{{ storage_address }}/24"`,
		}, func(ctx context.Context, host *module.Host, args ipoibArgs) (module.Plan, error) {
			return plan(ctx, host, args.Options, args.requests())
		}),
		module.New(module.Info{
			Name:    "rdma_roce",
			Summary: "Configure RoCE: addresses, MTU, PFC, trust, ECN, ToS and version, and Soft-RoCE devices.",
			Details: "PFC and trust are set with mlnx_qos on an NVIDIA card whose host has it, and otherwise with dcb. " +
				"A systemd unit sets them again, with ECN, ToS, version and Soft-RoCE devices, whenever the interface appears.\n\n" + sharedDetails,
			Example: `- name: Lossless RoCE v2 on priority 3
  become: true
  rdma_roce:
    rails:
      - {interface: mlx5_0, subnet: 10.20.0.0/16}
      - {interface: mlx5_1, subnet: 10.21.0.0/16}
    mtu: 9000
    trust: dscp
    pfc: [3]
    tos: 106
    roce_version: 2

- name: Soft-RoCE on an ordinary card
  become: true
  rdma_roce:
    interface: eth1
    soft_device: rxe0`,
		}, func(ctx context.Context, host *module.Host, args roceArgs) (module.Plan, error) {
			return plan(ctx, host, args.Options, args.requests())
		}),
	}
}
