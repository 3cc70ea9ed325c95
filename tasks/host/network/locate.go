package network

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// locate finds the interface that a request names.
func (m machine) locate(r Request, absent bool) (*rail, error) {
	const longestName = 15
	name, err := m.netdev(r.Interface)
	switch {
	case err != nil && (!absent || strings.Contains(r.Interface, "/")):
		return nil, err
	case err != nil:
		// The files of an interface that has gone can still be removed.
		name = r.Interface
	case !plainName.MatchString(name):
		return nil, fmt.Errorf("the interface name %q has characters that rdmarun does not support", name)
	}
	if r.PKey == 0 {
		return &rail{Request: r, name: name}, nil
	}
	child := fmt.Sprintf("%s.%04x", name, r.PKey)
	if len(child) > longestName {
		return nil, fmt.Errorf("the partition's interface would be %s, but a name has at most %d characters", child, longestName)
	}
	r.Knobs = r.Knobs.With(Knobs{KnobPKey: fmt.Sprintf("%#04x", r.PKey)})
	return &rail{Request: r, name: child, parent: name}, nil
}

func (m machine) netdev(name string) (string, error) {
	if slices.Contains(m.interfaces, name) {
		return name, nil
	}
	var found []rdmaPort
	known := slices.Clone(m.interfaces)
	for _, port := range m.ports {
		if name == port.device || name == port.device+"/"+port.number {
			found = append(found, port)
		}
		known = append(known, port.device)
	}
	switch {
	case len(found) == 0:
		return "", fmt.Errorf("the host has no such interface, RDMA device or port; it has %s", strings.Join(slices.Compact(known), ", "))
	case len(found) > 1:
		return "", fmt.Errorf("it has %d ports: name one, as in %s/1", len(found), name)
	case found[0].netdev == "":
		return "", errors.New("it has no network interface; an InfiniBand port gets one from the kernel module ib_ipoib")
	}
	return found[0].netdev, nil
}
