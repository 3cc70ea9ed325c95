package inventory

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"rdmarun/internal/text/hostlist"
)

var (
	// bracketedWithPort matches "[2001:db8::1]:22", and namedWithPort "node[01:04]:22".
	bracketedWithPort = regexp.MustCompile(`^\[((?:[^\[\]]|\[[^\]]*\])*[.:](?:[^\[\]]|\[[^\]]*\])*)\]:(\d+)$`)
	namedWithPort     = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])+):(\d+)$`)
)

// parseHosts reads a host as an inventory writes it: a name or a range, and
// perhaps a port. The port is 0 if none is given.
func parseHosts(pattern string) (names []string, port int, err error) {
	var parts []string
	if strings.Contains(pattern, ":") {
		if parts = bracketedWithPort.FindStringSubmatch(pattern); parts == nil {
			parts = namedWithPort.FindStringSubmatch(pattern)
		}
	}
	if parts != nil {
		pattern = parts[1]
		if port, err = strconv.Atoi(parts[2]); err != nil || port < 1 || port > math.MaxUint16 {
			return nil, 0, fmt.Errorf("the port %s is not between 1 and 65535", parts[2])
		}
	}
	if strings.Contains(pattern, "{{") {
		return nil, 0, fmt.Errorf("the host name %q cannot be a template; ansible_host can", pattern)
	}
	if names, err = hostlist.Expand(pattern); err != nil {
		return nil, 0, err
	}
	if len(names) == 0 {
		return nil, 0, errors.New("a host needs a name")
	}
	for _, name := range names {
		if err := checkHostName(name); err != nil {
			return nil, 0, err
		}
	}
	return names, port, nil
}

// checkHostName refuses names that are slips of the pen, or that would be
// misread in a path, a command or a port's id.
func checkHostName(name string) error {
	switch {
	case strings.ContainsFunc(name, unicode.IsSpace):
		return fmt.Errorf("the host name %q holds a space; each host needs its own line, and in YAML a colon", name)
	case strings.Contains(name, ":") && !isIPv6(name):
		return fmt.Errorf("the host name %q holds a colon, but is neither NAME:PORT nor an IPv6 address", name)
	case strings.HasPrefix(name, "-") || strings.Trim(name, ".") == "" || strings.Contains(name, "/") ||
		strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("%q cannot be the name of a host", name)
	}
	return nil
}

func isIPv6(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Is6()
}
