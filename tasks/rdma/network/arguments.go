package network

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/tasks/host/disruption"
)

// plainName is safe in a path, a unit's name and every manager's syntax.
var plainName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// Rail is what both modules take for one interface.
type Rail struct {
	Interface string   `arg:"interface" doc:"A network interface such as ib0, an RDMA device such as mlx5_0, or one of its ports such as mlx4_0/2."`
	Address   []string `arg:"address" doc:"Its addresses, each with a prefix length, as in 10.10.0.5/16."`
	Subnet    string   `arg:"subnet" doc:"Gives it this address plus the host's number: 10.10.0.0/16 gives gpu017 10.10.0.17/16, and 10.10.4.0/16 gives it 10.10.4.17/16."`
	MTU       int      `arg:"mtu" min:"68" max:"65520" doc:"The interface's MTU."`
}

// Options are the arguments that concern a whole task.
type Options struct {
	HostNumber    *int   `arg:"host_number" min:"0" doc:"What is added to subnet. By default it is the last number in the host's inventory name."`
	State         string `arg:"state" default:"present" choices:"present,absent" doc:"absent removes rdmarun's files for the interface, with the addresses, partition and Soft-RoCE device that they define."`
	Manager       string `arg:"manager" default:"auto" choices:"auto,netplan,networkmanager,ifupdown,networkd" doc:"What holds the addresses and MTU."`
	TakeOver      bool   `arg:"take_over" doc:"Outrank another definition of the interface, whose file is left as it is. Nothing of that definition applies any more, including its routes."`
	RollbackAfter int    `arg:"rollback_after" default:"90" min:"5" max:"3600" doc:"The seconds for which the host waits to be reached again before it undoes a change."`
	disruption.Consent
}

func (o Options) absent() bool { return o.State == "absent" }

// IPoIBRail is one interface of rdma_ipoib.
type IPoIBRail struct {
	Rail
	Mode string       `arg:"mode" choices:"datagram,connected" doc:"datagram allows an MTU of 2044, or 4092 if the partition has mtu=5. connected allows 65520, but mlx5's enhanced IPoIB lacks it."`
	PKey partitionKey `arg:"pkey" doc:"Configure this partition's interface, such as ib0.8001 for 0x8001, in place of the port's own."`
}

type ipoibArgs struct {
	IPoIBRail
	Rails []IPoIBRail `arg:"rails" doc:"Several interfaces, in place of interface. The task's mode, mtu and pkey are their defaults."`
	Options
}

// RoCERail is one interface of rdma_roce.
type RoCERail struct {
	Rail
	SoftDevice string `arg:"soft_device" doc:"Create a Soft-RoCE device of this name, such as rxe0, on the interface."`
}

type roceArgs struct {
	RoCERail
	Rails       []RoCERail `arg:"rails" doc:"Several interfaces, in place of interface. The task's mtu is their default, and its other settings apply to all."`
	PFC         []int      `arg:"pfc" min:"0" max:"7" doc:"The priorities with flow control, as in [3]. [] turns it off."`
	Trust       string     `arg:"trust" choices:"dscp,pcp" doc:"Whether a packet's priority comes from its DSCP or from its VLAN tag."`
	ECN         []int      `arg:"ecn" min:"0" max:"7" doc:"The priorities with congestion control, as in [3]. It needs NVIDIA's OFED."`
	ToS         *int       `arg:"tos" min:"0" max:"255" doc:"The type of service for programs that connect through rdma_cm. 106 is DSCP 26, so priority 3, with ECN."`
	RoCEVersion int        `arg:"roce_version" choices:"1,2" doc:"The RoCE version for programs that connect through rdma_cm."`
	Options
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

// request is a task's wish for one interface, in either module.
type request struct {
	Rail
	infiniBand bool
	pkey       int
	knobs      knobs
}

func (a ipoibArgs) requests() []request {
	rails := a.Rails
	if len(rails) == 0 {
		rails = []IPoIBRail{a.IPoIBRail}
	}
	var requests []request
	for _, rail := range rails {
		rail.MTU = cmp.Or(rail.MTU, a.MTU)
		wanted := knobs{}.with(knobs{knobMode: cmp.Or(rail.Mode, a.Mode)})
		requests = append(requests, request{Rail: rail.Rail, infiniBand: true, pkey: int(cmp.Or(rail.PKey, a.PKey)), knobs: wanted})
	}
	return requests
}

func (a roceArgs) requests() []request {
	shared := knobs{knobTrust: a.Trust, knobPFC: priorityFlags(a.PFC), knobECN: priorityFlags(a.ECN)}
	if a.ToS != nil {
		shared[knobToS] = strconv.Itoa(*a.ToS)
	}
	if a.RoCEVersion != 0 {
		shared[knobVersion] = strconv.Itoa(a.RoCEVersion)
	}
	rails := a.Rails
	if len(rails) == 0 {
		rails = []RoCERail{a.RoCERail}
	}
	var requests []request
	for _, rail := range rails {
		rail.MTU = cmp.Or(rail.MTU, a.MTU)
		requests = append(requests, request{Rail: rail.Rail, knobs: knobs{}.with(shared).with(knobs{knobSoft: rail.SoftDevice})})
	}
	return requests
}

func (a ipoibArgs) Validate() error {
	return validate(a.Rail, len(a.Rails), a.Options, a.requests())
}

func (a roceArgs) Validate() error {
	for _, list := range [][]int{a.PFC, a.ECN} {
		if len(slices.Compact(slices.Sorted(slices.Values(list)))) < len(list) {
			return errors.New("pfc and ecn list priorities, each once: mlnx_qos's 0,0,0,1,0,0,0,0 is [3] here")
		}
	}
	if len(a.Rails) > 0 && a.SoftDevice != "" {
		return errors.New("with rails, soft_device belongs in each rail")
	}
	return validate(a.Rail, len(a.Rails), a.Options, a.requests())
}

func validate(single Rail, rails int, options Options, requests []request) error {
	if rails > 0 && (single.Interface != "" || single.Address != nil || single.Subnet != "") {
		return errors.New("with rails, interface, address and subnet belong in each rail")
	}
	for _, r := range requests {
		if r.Interface == "" {
			return errors.New("give interface, or rails that each have one")
		}
		if err := r.validate(options); err != nil {
			return fmt.Errorf("%s: %w", r.Interface, err)
		}
	}
	return nil
}

func (r request) validate(options Options) error {
	device, _, _ := strings.Cut(r.Interface, "/")
	switch soft := r.knobs[knobSoft]; {
	case !plainName.MatchString(device):
		return errors.New("that is not the name of an interface or an RDMA device")
	case soft != "" && !plainName.MatchString(soft):
		return fmt.Errorf("soft_device: %q is not a name such as rxe0", soft)
	case r.Address != nil && len(r.Address) == 0:
		return errors.New("address is empty; state: absent removes addresses")
	case r.Address != nil && r.Subnet != "":
		return errors.New("give address or subnet, not both")
	case !options.absent() && !r.definesLink() && len(r.knobs) == 0:
		return errors.New("the task sets nothing")
	case r.knobs[knobMode] == "datagram" && r.MTU > mostDatagramMTU:
		return datagramError(r.MTU)
	}
	if r.Subnet != "" {
		if _, err := netip.ParsePrefix(r.Subnet); err != nil {
			return fmt.Errorf("subnet: %q is not a subnet such as 10.10.0.0/16", r.Subnet)
		}
	}
	_, err := parseAddresses(r.Address)
	return err
}

// definesLink reports whether the request needs a network manager.
func (r request) definesLink() bool {
	return r.Address != nil || r.Subnet != "" || r.MTU != 0 || r.pkey != 0 || r.knobs[knobMode] != ""
}
