package rollout

import (
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/rollout"
	"rdmarun/internal/record"
)

func (s *step) plan(ctx context.Context) error {
	*s.state = state{hosts: map[string]rollout.Host{}, trials: rollout.Trials{}, order: s.names(), waiting: s.names()}
	obstacles, err := s.obstacles(ctx)
	if err != nil {
		return err
	}
	ports, open := s.ports(), s.fleet.Past.OpenFaults()
	for i, m := range s.members {
		faults := lists.Filter(open, func(f record.Finding) bool { return slices.Contains(f.Hosts, m.Name) })
		s.hosts[m.Name] = rollout.Host{Name: m.Name, Changes: changesOf(m.Args, ports[m.Name]), Busy: obstacles[i] != "", Faulty: len(faults) > 0}
		// Otherwise each further run would spend another canary on the same upgrade.
		if harm := slices.IndexFunc(faults, func(f record.Finding) bool { return f.ByUpgrade }); harm >= 0 && !s.due(m.Name) {
			s.result.Hosts[i].Err = fmt.Errorf("it got worse with this upgrade in an earlier run, and is still at fault: %s. "+
				"Fix it and run rdmarun recheck, or leave it out with -l", faults[harm].Summary)
		} else if m.Args.Reason != "" {
			s.passOver(i, m.Args.Reason)
		} else if obstacles[i] != "" && !s.drains(m.Name) {
			s.passOver(i, obstacles[i])
		}
	}
	order, canaries := s.trials.Order(s.hostsOf(s.waiting), nil)
	if len(without(s.members[0].Args.Partners, order[:canaries]...)) == 0 {
		canaries-- // One must stay outside to test the others.
	}
	s.waiting, s.result.Queue = order, &module.Queue{Hosts: order, Canaries: canaries}
	return nil
}

func changesOf(args arguments, ports []record.Port) []rollout.Change {
	changes := lists.Map(args.Firmware, func(psid string) rollout.Change { return rollout.Change{Card: psid} })
	if args.Driver {
		for _, port := range ports {
			changes = append(changes, rollout.Change{Card: rollout.Card(port), Driver: true})
		}
		if len(ports) == 0 {
			changes = append(changes, rollout.Change{Driver: true})
		}
	}
	return lists.Distinct(changes)
}

// ports returns each host's as they were last read.
func (s *step) ports() map[string][]record.Port {
	ports := map[string][]record.Port{}
	for _, host := range s.fleet.Known.Hosts {
		ports[host.Name] = host.Ports
	}
	return ports
}
