// Package roce is rdma_roce, which configures RoCE interfaces.
package roce

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/network"
)

// Module returns rdma_roce.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    "rdma_roce",
		Summary: "Configure RoCE: addresses, MTU, PFC, trust, ECN, ToS and version, and Soft-RoCE devices.",
		Details: "PFC and trust are set with mlnx_qos on an NVIDIA card whose host has it, and otherwise with dcb. " +
			"A systemd unit sets them again, with ECN, ToS, version and Soft-RoCE devices, whenever the interface appears.\n\n" + network.Details,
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
	}, func(ctx context.Context, host *module.Host, args arguments) (module.Plan, error) {
		return network.Plan(ctx, host, args.Options, args.requests())
	})
}

// Link is one interface of rdma_roce.
type Link struct {
	network.Rail
	SoftDevice string `arg:"soft_device" doc:"Create a Soft-RoCE device of this name, such as rxe0, on the interface."`
}

type arguments struct {
	Link
	Rails       []Link `arg:"rails" doc:"Several interfaces, in place of interface. The task's mtu is their default, and its other settings apply to all."`
	PFC         []int  `arg:"pfc" min:"0" max:"7" doc:"The priorities with flow control, as in [3]. [] turns it off."`
	Trust       string `arg:"trust" choices:"dscp,pcp" doc:"Whether a packet's priority comes from its DSCP or from its VLAN tag."`
	ECN         []int  `arg:"ecn" min:"0" max:"7" doc:"The priorities with congestion control, as in [3]. It needs NVIDIA's OFED."`
	ToS         *int   `arg:"tos" min:"0" max:"255" doc:"The type of service for programs that connect through rdma_cm. 106 is DSCP 26, so priority 3, with ECN."`
	RoCEVersion int    `arg:"roce_version" choices:"1,2" doc:"The RoCE version for programs that connect through rdma_cm."`
	network.Options
}

func (a arguments) requests() []network.Request {
	shared := network.Knobs{network.KnobTrust: a.Trust, network.KnobPFC: priorityFlags(a.PFC), network.KnobECN: priorityFlags(a.ECN)}
	if a.ToS != nil {
		shared[network.KnobToS] = strconv.Itoa(*a.ToS)
	}
	if a.RoCEVersion != 0 {
		shared[network.KnobVersion] = strconv.Itoa(a.RoCEVersion)
	}
	return network.Requests(a.Link, a.Rails, func(rail Link) network.Request {
		rail.MTU = cmp.Or(rail.MTU, a.MTU)
		return network.Request{Rail: rail.Rail, Knobs: network.Knobs{}.With(shared).With(network.Knobs{network.KnobSoft: rail.SoftDevice})}
	})
}

func (a arguments) Validate() error {
	for _, list := range [][]int{a.PFC, a.ECN} {
		if len(lists.Distinct(list)) < len(list) {
			return errors.New("pfc and ecn list priorities, each once: mlnx_qos's 0,0,0,1,0,0,0,0 is [3] here")
		}
	}
	if len(a.Rails) > 0 && a.SoftDevice != "" {
		return errors.New("with rails, soft_device belongs in each rail")
	}
	return network.Validate(a.Rail, len(a.Rails), a.Options, a.requests())
}

func priorityFlags(priorities []int) string {
	if priorities == nil {
		return ""
	}
	flags := slices.Repeat([]string{"0"}, 8)
	for _, priority := range priorities {
		flags[priority] = "1"
	}
	return strings.Join(flags, ",")
}
