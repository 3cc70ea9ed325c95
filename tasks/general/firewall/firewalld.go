// Package firewall holds the firewalld module.
package firewall

import (
	"errors"
	"fmt"
	"regexp"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
)

type args struct {
	State      string `arg:"state,required" choices:"enabled,disabled,present,absent" doc:"enabled and disabled are for a setting. present and absent make or delete the zone, and also go with target."`
	Zone       string `arg:"zone" doc:"The zone, if not the default one. interface and target need it."`
	Port       string `arg:"port" doc:"A port or a range, with its protocol, as in 18515-18530/tcp."`
	Service    string `arg:"service" doc:"A service that firewalld knows."`
	Protocol   string `arg:"protocol" doc:"An IP protocol."`
	Source     string `arg:"source" doc:"An address or network whose traffic belongs to the zone."`
	Interface  string `arg:"interface" doc:"An interface, which leaves any other zone."`
	RichRule   string `arg:"rich_rule" doc:"A rule in firewalld's rich language."`
	ICMPBlock  string `arg:"icmp_block" doc:"A type of ICMP message to block."`
	Inversion  *bool  `arg:"icmp_block_inversion" doc:"Block the types that are not listed instead. false reverses state."`
	Masquerade *bool  `arg:"masquerade" doc:"Masquerade what is forwarded. false reverses state."`
	Forward    *bool  `arg:"forward" doc:"Forward within the zone. false reverses state."`
	Target     string `arg:"target" choices:"default,ACCEPT,DROP,%%REJECT%%" doc:"What becomes of traffic that no rule matches. Taking it away leaves default."`
	Permanent  bool   `arg:"permanent" doc:"Change the stored settings, which count from the next reload. It works while firewalld is stopped."`
	Immediate  bool   `arg:"immediate" doc:"Change the running firewall. It is implied without permanent."`
	Offline    bool   `arg:"offline" doc:"With permanent, pass over immediate if firewalld is stopped."`
	Timeout    int    `arg:"timeout,seconds" min:"0" doc:"The seconds after which the running firewall drops a new port, service, protocol, rich_rule or icmp_block."`
}

// Module returns the firewalld module.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    "firewalld",
		Summary: "Change one setting of a firewalld zone, or make or delete a zone.",
		Details: "It uses firewall-cmd, or firewall-offline-cmd while firewalld is stopped, and reads the result back. It never reloads firewalld. " +
			"A zone or a target can only be permanent.",
		Example: `- firewalld:
    interface: ib0
    zone: trusted
    state: enabled
    permanent: true
    immediate: true`,
		Unsupported: []string{"port_forward"},
	}, converge.Planner(args.look))
}

var portAndProtocol = regexp.MustCompile(`^\s*[^/\s]+/\w+\s*$`)

func (a args) isAboutZone() bool { return a.State == "present" || a.State == "absent" }

var errNotPermanent = errors.New("a zone or a target can only be permanent: set permanent, and not immediate")

func (a args) Validate() error {
	given := a.settings()
	switch {
	case len(given) > 1:
		return fmt.Errorf("a task changes one setting: give %s or %s, not both", given[0].argument(), given[1].argument())
	case a.Offline && !a.Permanent:
		return errors.New("offline needs permanent")
	case a.Port != "" && !portAndProtocol.MatchString(a.Port):
		return fmt.Errorf("the port %q needs one protocol, as in 18515/tcp", a.Port)
	case len(given) == 0:
	case a.isAboutZone() && !given[0].storedOnly:
		return fmt.Errorf("%s goes with state: enabled or disabled", given[0].argument())
	case a.Zone == "" && (a.Interface != "" || given[0].storedOnly):
		return errors.New("zone is needed")
	case given[0].storedOnly && (!a.Permanent || a.Immediate && !a.Offline):
		return errNotPermanent
	}
	return nil
}
