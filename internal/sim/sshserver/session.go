package sshserver

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"sync"

	"golang.org/x/crypto/ssh"
)

func (s *Server) serveSession(login ssh.ConnMetadata, offer ssh.NewChannel) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	finish := func(status int) {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
		_ = channel.Close()
	}
	started := false
	for request := range requests {
		var payload struct{ Text string }
		wellFormed := !started && ssh.Unmarshal(request.Payload, &payload) == nil
		isExec := wellFormed && request.Type == "exec"
		isSFTP := wellFormed && request.Type == "subsystem" && payload.Text == "sftp" && s.SFTP != nil
		_ = request.Reply(isExec || isSFTP, nil)
		started = started || isExec || isSFTP
		switch {
		case isExec:
			go func() { finish(Attach(s.Command(login, payload.Text), channel, channel.Stderr())) }()
		case isSFTP:
			go func() {
				if err := s.SFTP(login, channel); err != nil && !errors.Is(err, io.EOF) {
					finish(1)
					return
				}
				finish(0)
			}()
		}
	}
}

// Attach runs process on stream and returns its exit status.
func Attach(process *exec.Cmd, stream io.ReadWriter, stderr io.Writer) int {
	stdin, inErr := process.StdinPipe()
	stdout, outErr := process.StdoutPipe()
	complaints, errErr := process.StderrPipe()
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
		return 127
	}
	go relay(stdin, stream, stdin)
	var output sync.WaitGroup
	output.Go(func() { relay(stream, stdout, stdout) })
	output.Go(func() { relay(stderr, complaints, complaints) })
	output.Wait()
	_ = process.Wait()
	if status := process.ProcessState.ExitCode(); status >= 0 {
		return status
	}
	return 255
}

func relay(to io.Writer, from io.Reader, afterwards io.Closer) {
	_, _ = io.Copy(to, from)
	_ = afterwards.Close()
}

func (s *Server) serveForward(offer ssh.NewChannel) {
	var target struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	var socket net.Conn
	err := ssh.Unmarshal(offer.ExtraData(), &target)
	if err == nil {
		socket, err = s.Forward(net.JoinHostPort(target.Host, strconv.Itoa(int(target.Port))))
	}
	if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	channel, requests, err := offer.Accept()
	if err != nil {
		_ = socket.Close()
		return
	}
	go ssh.DiscardRequests(requests)
	go relay(socket, channel, socket)
	relay(channel, socket, channel)
}
