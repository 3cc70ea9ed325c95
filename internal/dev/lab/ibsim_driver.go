package lab

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"
)

const (
	simulatorAddress = managementSubnet + "254"
	// Each control port is followed by one port for each client's packets.
	driverPort, simulatorPort = 7070, 7170
	madTimeout                = 3 * time.Second
)

// The requests of ibsim's control socket.
const (
	controlConnect    = 1
	controlDisconnect = 2
	controlPortInfo   = 8
	controlSetManager = 9
)

type controlMessage struct {
	Magic, Client, Kind, Length uint32
	Data                        [64]byte
}

// Offsets in a packet, which is a header of ibsim's and a management datagram.
const (
	statusOffset      = 16
	methodOffset      = 32 + 3
	transactionOffset = 32 + 10
	packetSize        = 32 + 256
)

// driver stands between ibsim and its clients, and does what ib_umad would and
// ibsim does not: it times out a request that gets no answer, for which OpenSM
// would wait for ever, and lets go of a client that was killed.
type driver struct {
	network *network
	// listener faces the hosts. control and packets face ibsim.
	listener, control, packets *net.UDPConn

	mu      sync.Mutex
	clients map[uint32]*net.UDPConn
	pending map[transaction]*time.Timer
}

type transaction struct {
	client uint32
	// id leaves out two bytes that ibsim overwrites.
	id [6]byte
}

func udpAddress(port int) *net.UDPAddr {
	return &net.UDPAddr{IP: net.ParseIP(simulatorAddress), Port: port}
}

func startDriver(n *network) (*driver, error) {
	d := &driver{network: n, clients: map[uint32]*net.UDPConn{}, pending: map[transaction]*time.Timer{}}
	err := inNetwork(n.namespace, func() error {
		var errs [3]error
		d.listener, errs[0] = net.ListenUDP("udp4", udpAddress(driverPort))
		d.control, errs[1] = net.DialUDP("udp4", nil, udpAddress(simulatorPort))
		d.packets, errs[2] = net.ListenUDP("udp4", udpAddress(0))
		return errors.Join(errs[:]...)
	})
	if err != nil {
		return nil, err
	}
	go d.serveControl()
	go d.serveSimulator()
	return d, nil
}

func (d *driver) close() {
	_ = errors.Join(d.listener.Close(), d.control.Close(), d.packets.Close())
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.clients {
		_ = conn.Close()
	}
}

// ask needs mu. All of ibsim's packets are to come to one socket.
func (d *driver) ask(message controlMessage) (controlMessage, error) {
	message.Magic = 0xdeadbeef
	if local, ok := d.packets.LocalAddr().(*net.UDPAddr); ok && message.Kind == controlConnect {
		binary.NativeEndian.PutUint32(message.Data[:], uint32(local.Port))
	}
	if err := errors.Join(d.control.SetDeadline(time.Now().Add(time.Minute)), binary.Write(d.control, binary.NativeEndian, message)); err != nil {
		return message, err
	}
	err := binary.Read(d.control, binary.NativeEndian, &message)
	return message, err
}

// portInfo attaches to a node only for a moment, since ibsim takes ten clients.
// While it is full there is no answer.
func (d *driver) portInfo(node string) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	const nodeOffset = 12
	request := controlMessage{Kind: controlConnect}
	copy(request.Data[nodeOffset:], node)
	attached, err := d.ask(request)
	if err != nil || attached.Kind != controlConnect {
		return nil, err
	}
	client := binary.NativeEndian.Uint32(attached.Data[:])
	info, err := d.ask(controlMessage{Client: client, Kind: controlPortInfo})
	if err == nil {
		_, err = d.ask(controlMessage{Client: client, Kind: controlDisconnect})
	}
	return info.Data[:], err
}

func (d *driver) serveControl() {
	buffer := make([]byte, binary.Size(controlMessage{}))
	for {
		_, from, err := d.listener.ReadFromUDP(buffer)
		if err != nil {
			return
		}
		var message controlMessage
		_, _ = binary.Decode(buffer, binary.NativeEndian, &message) // The buffer has its size.
		if message, err = d.relayControl(message, from.IP); err != nil {
			message.Kind = 0 // ibsim's own refusal
		}
		_, _ = binary.Encode(buffer, binary.NativeEndian, message)
		_, _ = d.listener.WriteToUDP(buffer, from)
	}
}

func (d *driver) relayControl(request controlMessage, from net.IP) (controlMessage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if request.Kind == controlDisconnect {
		return request, d.detach(request.Client)
	}
	answer, err := d.ask(request)
	if err != nil || answer.Kind != controlConnect {
		return answer, err
	}
	client := binary.NativeEndian.Uint32(answer.Data[:])
	return answer, inNetwork(d.network.namespace, func() error {
		remote := &net.UDPAddr{IP: from, Port: int(binary.NativeEndian.Uint32(request.Data[:]))}
		conn, err := net.DialUDP("udp4", udpAddress(driverPort+1+int(client)), remote)
		if err == nil {
			d.clients[client] = conn
			go d.serveClient(client, conn)
		}
		return err
	})
}

// detach needs mu.
func (d *driver) detach(client uint32) error {
	conn := d.clients[client]
	if conn == nil {
		return nil
	}
	delete(d.clients, client)
	_, err := d.ask(controlMessage{Client: client, Kind: controlDisconnect})
	return errors.Join(err, conn.Close())
}

// bury forgets a client that has died, which if it was sent a request was a subnet manager.
func (d *driver) bury(client uint32, conn *net.UDPConn, cause error) {
	if errors.Is(cause, syscall.ECONNREFUSED) && d.clients[client] == conn {
		_, _ = d.ask(controlMessage{Client: client, Kind: controlSetManager})
		_ = d.detach(client)
	}
}

func transactionOf(client uint32, packet []byte) transaction {
	return transaction{client, [6]byte(packet[transactionOffset:])}
}

// awaitsAnswer is true of a trap too, whose answer ibsim drops.
func awaitsAnswer(packet []byte) bool {
	const send, trapRepress, response = 3, 7, 0x80
	method := packet[methodOffset]
	return method&response == 0 && method != send && method != trapRepress
}

func (d *driver) serveClient(client uint32, conn *net.UDPConn) {
	for {
		packet := make([]byte, packetSize)
		_, err := conn.Read(packet)
		d.mu.Lock()
		if err != nil {
			d.bury(client, conn, err)
			d.mu.Unlock()
			return
		}
		if awaitsAnswer(packet) {
			d.expect(transactionOf(client, packet), conn, bytes.Clone(packet))
		}
		_, _ = d.packets.WriteToUDP(packet, udpAddress(simulatorPort+1+int(client)))
		d.mu.Unlock()
	}
}

// expect needs mu. A request that times out goes back to its sender with ETIMEDOUT.
func (d *driver) expect(key transaction, conn *net.UDPConn, packet []byte) {
	const timedOut = 110
	binary.BigEndian.PutUint32(packet[statusOffset:], timedOut)
	d.pending[key] = time.AfterFunc(madTimeout, func() { _, _ = conn.Write(packet) })
}

func (d *driver) serveSimulator() {
	packet := make([]byte, packetSize)
	for {
		_, from, err := d.packets.ReadFromUDP(packet)
		if err != nil {
			return
		}
		client := uint32(from.Port - simulatorPort - 1)
		key := transactionOf(client, packet)
		d.mu.Lock()
		if timer := d.pending[key]; timer != nil && (!awaitsAnswer(packet) || binary.BigEndian.Uint32(packet[statusOffset:]) != 0) {
			timer.Stop()
			delete(d.pending, key)
		}
		if conn := d.clients[client]; conn != nil {
			_, err := conn.Write(packet)
			d.bury(client, conn, err)
		}
		d.mu.Unlock()
	}
}
