// Package ipoib is rdma_ipoib, which configures IP over InfiniBand.
package ipoib

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/network"
)

// Module returns rdma_ipoib.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    "rdma_ipoib",
		Summary: "Configure IP over InfiniBand: addresses, mode, MTU and partitions.",
		Details: network.Details,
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
	}, func(ctx context.Context, host *module.Host, args arguments) (module.Plan, error) {
		return network.Plan(ctx, host, args.Options, args.requests())
	})
}

// Link is one interface of rdma_ipoib.
type Link struct {
	network.Rail
	Mode string       `arg:"mode" choices:"datagram,connected" doc:"datagram allows an MTU of 2044, or 4092 if the partition has mtu=5. connected allows 65520, but mlx5's enhanced IPoIB lacks it."`
	PKey partitionKey `arg:"pkey" doc:"Configure this partition's interface, such as ib0.8001 for 0x8001, in place of the port's own."`
}

type arguments struct {
	Link
	Rails []Link `arg:"rails" doc:"Several interfaces, in place of interface. The task's mode, mtu and pkey are their defaults."`
	network.Options
}

// partitionKey has the bit of full membership set, as the kernel names it.
type partitionKey int

func (*partitionKey) TypeName() string { return "int" }

func (k *partitionKey) Decode(v any) error {
	const fullMember = 0x8000
	n, err := strconv.ParseUint(value.Text(v), 0, 16)
	switch key := n | fullMember; {
	case err != nil || key == fullMember:
		return fmt.Errorf("%s is not a partition key, such as 0x8001", value.Repr(v))
	case key == 0xffff:
		return errors.New("the default partition is the port's own interface: leave pkey out")
	default:
		*k = partitionKey(key)
		return nil
	}
}

func (a arguments) requests() []network.Request {
	return network.Requests(a.Link, a.Rails, func(rail Link) network.Request {
		rail.MTU = cmp.Or(rail.MTU, a.MTU)
		wanted := network.Knobs{}.With(network.Knobs{network.KnobMode: cmp.Or(rail.Mode, a.Mode)})
		return network.Request{Rail: rail.Rail, InfiniBand: true, PKey: int(cmp.Or(rail.PKey, a.PKey)), Knobs: wanted}
	})
}

func (a arguments) Validate() error {
	return network.Validate(a.Rail, len(a.Rails), a.Options, a.requests())
}
