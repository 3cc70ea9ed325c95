package waiting

import (
	"context"
	_ "embed"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// socket is a line of /proc/net/tcp.
type socket struct {
	local, remote netip.Addr
	port          int
	state         string
}

func parseSockets(table string, order binary.ByteOrder) []socket {
	states := strings.Fields("? ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK LISTEN CLOSING SYN_RECV")
	end := func(text string) (netip.Addr, int) {
		digits, port, _ := strings.Cut(text, ":")
		raw, _ := hex.DecodeString(digits)
		for i := 0; i+4 <= len(raw); i += 4 {
			order.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
		}
		address, _ := netip.AddrFromSlice(raw)
		number, _ := strconv.ParseUint(port, 16, 16)
		return address.Unmap(), int(number)
	}
	var sockets []socket
	for line := range strings.Lines(table) {
		words := strings.Fields(line)
		if len(words) < 4 {
			continue
		}
		if state, err := strconv.ParseUint(words[3], 16, 8); err == nil && int(state) < len(states) {
			found := socket{state: states[state]}
			found.local, found.port = end(words[1])
			found.remote, _ = end(words[2])
			sockets = append(sockets, found)
		}
	}
	return sockets
}

// serves takes a listener on :: to serve IPv4 too, as it does by default.
func (s socket) serves(address netip.Addr) bool {
	return s.local == address || address.IsUnspecified() || s.local.IsUnspecified() && (s.local.Is6() || address.Is4())
}

// resolution returns sh that prints the addresses of some names, one at the start of each line.
func resolution(section string, names ...string) string {
	var text strings.Builder
	for _, name := range names {
		if _, err := netip.ParseAddr(name); err == nil {
			text.WriteString(transport.Quote("echo", name) + "\n")
		} else if name == "localhost" {
			text.WriteString("echo 127.0.0.1; echo ::1\n")
		} else {
			text.WriteString(transport.Quote("getent", "ahosts", name) + " 2>/dev/null\n")
		}
	}
	return script.Section(section) + text.String()
}

func parseAddresses(text string) []netip.Addr {
	var addresses []netip.Addr
	for word := range strings.FieldsSeq(text) {
		if address, err := netip.ParseAddr(word); err == nil {
			addresses = append(addresses, address.WithZone("").Unmap())
		} else if raw, err := hex.DecodeString(word); err == nil && len(raw) == net.IPv6len {
			addresses = append(addresses, netip.AddrFrom16([net.IPv6len]byte(raw)))
		}
	}
	return addresses
}

//go:embed sockets.sh
var describeSockets script.File

// lookAtPort sees a listener or, for drained, a connection.
func (a waitForArgs) lookAtPort(ctx context.Context, host *module.Host) (observation, error) {
	if a.Search != "" {
		return a.probe(ctx, host)
	}
	seen, err := converge.Read(ctx, host, describeSockets.With("port", fmt.Sprintf("%04X", a.Port))+resolution("wanted", a.Host)+resolution("excluded", a.Exclude...))
	if err != nil {
		return observation{}, err
	}
	own, excluded := parseAddresses(seen.Text("own")), parseAddresses(seen.Text("excluded"))
	wanted := slices.DeleteFunc(parseAddresses(seen.Text("wanted")), func(address netip.Addr) bool {
		return !address.IsLoopback() && !address.IsUnspecified() && !slices.Contains(own, address)
	})
	if len(wanted) == 0 || !seen.Has("sockets") {
		if a.State == "drained" {
			return observation{}, fmt.Errorf("cannot see the connections of %s: state: drained needs an address of the host itself, and /proc/net/tcp", a.address())
		}
		return a.probe(ctx, host)
	}
	var order binary.ByteOrder = binary.LittleEndian
	if seen.Line("order") == "256" {
		order = binary.BigEndian
	}
	return observation{there: slices.ContainsFunc(parseSockets(seen.Text("sockets"), order), func(s socket) bool {
		counts := s.state == "LISTEN"
		if a.State == "drained" {
			counts = slices.Contains(a.Active, s.state) && !slices.Contains(excluded, s.remote)
		}
		return counts && s.port == a.Port && slices.ContainsFunc(wanted, s.serves)
	})}, nil
}

const mostBanner = 64 << 10

//go:embed probe.sh
var probePort script.File

func (a waitForArgs) probe(ctx context.Context, host *module.Host) (observation, error) {
	if host.Conn.Target().Local {
		return a.dial(ctx), nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	answer := &banner{pattern: regexp.MustCompile("(?m)" + a.Search), stop: stop}
	_, err := host.Run(ctx, transport.Command{
		Script:  probePort.With("address", a.Host, "port", strconv.Itoa(a.Port), "read", a.Search),
		Timeout: clock.Seconds(a.ConnectTimeout), Stdout: answer,
	})
	switch {
	case answer.text.String() == "unable\n":
		return observation{}, fmt.Errorf("the host needs bash or nc to connect to %s", a.address())
	case err != nil && !answer.enough && !errors.Is(err, transport.ErrTimeout):
		return observation{}, err
	}
	text, there := strings.CutPrefix(answer.text.String(), "there\n")
	return observation{there, text}, nil
}

// banner takes a probe's output, and stops the probe once the pattern is found.
type banner struct {
	pattern *regexp.Regexp
	stop    func()
	text    strings.Builder
	enough  bool
}

func (b *banner) Write(chunk []byte) (int, error) {
	if !b.enough {
		b.text.Write(chunk)
		if text, there := strings.CutPrefix(b.text.String(), "there\n"); there && text != "" && (b.pattern.MatchString(text) || len(text) > mostBanner) {
			b.enough = true
			b.stop()
		}
	}
	return len(chunk), nil
}

// dial probes from the control machine itself.
func (a waitForArgs) dial(ctx context.Context) observation {
	deadline := time.Now().Add(clock.Seconds(a.ConnectTimeout))
	conn, err := (&net.Dialer{Deadline: deadline}).DialContext(ctx, "tcp", a.address())
	if err != nil {
		return observation{}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	seen, pattern, chunk := observation{there: true}, regexp.MustCompile("(?m)"+a.Search), make([]byte, 4096)
	for err = conn.SetDeadline(deadline); err == nil && !pattern.MatchString(seen.text) && len(seen.text) < mostBanner; {
		var n int
		n, err = conn.Read(chunk)
		seen.text += string(chunk[:n])
	}
	return seen
}
