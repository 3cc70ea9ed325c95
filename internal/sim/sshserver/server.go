// Package sshserver is a small real SSH server, for simulated hosts and for
// tests that must run where there is no sshd.
package sshserver

import (
	"errors"
	"io"
	"net"
	"os/exec"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Server serves one host.
type Server struct {
	// Config holds the host keys and decides who may log in.
	Config *ssh.ServerConfig
	// Command returns the process for a session's command line, without its
	// standard streams. As with sshd, it is not killed when the session ends.
	Command func(login ssh.ConnMetadata, line string) *exec.Cmd
	// SFTP serves an SFTP session until its input ends. Nil refuses SFTP.
	SFTP func(login ssh.ConnMetadata, stream io.ReadWriteCloser) error
	// Forward connects a client that uses the server as a jump host. Nil refuses it.
	Forward func(address string) (net.Conn, error)

	mu          sync.Mutex
	connections map[net.Conn]bool
}

// Serve accepts connections until listener is closed, then drops them all.
func (s *Server) Serve(listener net.Listener) error {
	defer s.DropConnections()
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		s.track(socket, true)
		go func() {
			defer s.track(socket, false)
			defer socket.Close()
			s.serveConnection(socket)
		}()
	}
}

// DropConnections cuts every open connection, as a pulled cable or a reboot would.
func (s *Server) DropConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for socket := range s.connections {
		_ = socket.Close()
	}
}

func (s *Server) track(socket net.Conn, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.connections == nil {
		s.connections = map[net.Conn]bool{}
	}
	if open {
		s.connections[socket] = true
	} else {
		delete(s.connections, socket)
	}
}

func (s *Server) serveConnection(socket net.Conn) {
	login, channels, requests, err := ssh.NewServerConn(socket, s.Config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		switch {
		case offer.ChannelType() == "session":
			go s.serveSession(login, offer)
		case offer.ChannelType() == "direct-tcpip" && s.Forward != nil:
			go s.serveForward(offer)
		default:
			_ = offer.Reject(ssh.Prohibited, "not served here")
		}
	}
}
