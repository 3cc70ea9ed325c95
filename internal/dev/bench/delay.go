package main

import (
	"net"
	"sync"
	"time"
)

// delayLine is a loopback port that passes everything on after a delay, each way.
// It stands in for netem, which not every kernel has.
type delayLine struct{ net.Listener }

func newDelayLine(destination string, delay time.Duration) (delayLine, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return delayLine{}, err
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp4", destination)
			if err != nil {
				near.Close()
				continue
			}
			go carry(far, near, delay)
			go carry(near, far, delay)
		}
	}()
	return delayLine{listener}, nil
}

func (d delayLine) port() int { return d.Addr().(*net.TCPAddr).Port }

type chunk struct {
	data [64 << 10]byte
	size int
	due  time.Time
}

// carry keeps reading while earlier data waits, so the delay does not cap the rate.
func carry(to, from net.Conn, delay time.Duration) {
	spare := sync.Pool{New: func() any { return new(chunk) }}
	underWay := make(chan *chunk, 4096)
	go func() {
		defer close(underWay)
		for {
			c := spare.Get().(*chunk)
			var err error
			if c.size, err = from.Read(c.data[:]); err != nil {
				return
			}
			c.due = time.Now().Add(delay)
			underWay <- c
		}
	}()
	defer to.Close()
	for c := range underWay {
		time.Sleep(time.Until(c.due))
		if _, err := to.Write(c.data[:c.size]); err != nil {
			from.Close()
		}
		spare.Put(c)
	}
}
