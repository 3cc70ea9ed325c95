package network

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"rdmarun/internal/lists"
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
	RollbackAfter int    `arg:"rollback_after,seconds" default:"90" min:"5" max:"3600" doc:"The seconds for which the host waits to be reached again before it undoes a change."`
	disruption.Consent
}

func (o Options) absent() bool { return o.State == "absent" }

// Request is a task's wish for one interface, in either module.
type Request struct {
	Rail
	InfiniBand bool
	PKey       int
	Knobs      Knobs
}

// Requests returns the request for each of a task's rails or, if it has none, for its single interface.
func Requests[L any](single L, rails []L, request func(L) Request) []Request {
	if len(rails) == 0 {
		rails = []L{single}
	}
	return lists.Map(rails, request)
}

// Validate checks a task that has a single interface, or else a number of rails.
func Validate(single Rail, rails int, options Options, requests []Request) error {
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

func (r Request) validate(options Options) error {
	device, _, _ := strings.Cut(r.Interface, "/")
	switch soft := r.Knobs[KnobSoft]; {
	case !plainName.MatchString(device):
		return errors.New("that is not the name of an interface or an RDMA device")
	case soft != "" && !plainName.MatchString(soft):
		return fmt.Errorf("soft_device: %q is not a name such as rxe0", soft)
	case r.Address != nil && len(r.Address) == 0:
		return errors.New("address is empty; state: absent removes addresses")
	case r.Address != nil && r.Subnet != "":
		return errors.New("give address or subnet, not both")
	case !options.absent() && !r.definesLink() && len(r.Knobs) == 0:
		return errors.New("the task sets nothing")
	case r.Knobs[KnobMode] == "datagram" && r.MTU > mostDatagramMTU:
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
func (r Request) definesLink() bool {
	return r.Address != nil || r.Subnet != "" || r.MTU != 0 || r.PKey != 0 || r.Knobs[KnobMode] != ""
}
