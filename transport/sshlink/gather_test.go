package sshlink

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

func TestGatheredWritesArriveWholeAndInOrder(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	conn := &gatheringConn{Conn: near}
	source := rand.NewChaCha8([32]byte{})
	sent, random := make([]byte, 4<<20), rand.New(source)
	_, _ = source.Read(sent)
	go func() {
		const tail = 2 * leastHeld
		for rest := sent[:len(sent)-tail]; len(rest) > 0; {
			conn.uploads.Store(min(1, random.Int32N(20)))
			n, _ := conn.Write(rest[:min(len(rest), 1+random.IntN(10*leastHeld))])
			rest = rest[n:]
		}
		// Nothing follows this one, so only the timer can send it.
		conn.uploads.Store(1)
		_, _ = conn.Write(sent[len(sent)-tail:])
	}()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(far, got); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("other bytes arrived, with the error %v", err)
	}
}

func TestAHeldWriteThatFailsIsReported(t *testing.T) {
	near, far := net.Pipe()
	far.Close()
	conn := &gatheringConn{Conn: near}
	conn.uploads.Store(1)
	if _, err := conn.Write(make([]byte, leastHeld)); err != nil {
		t.Fatalf("the write was not held: %v", err)
	}
	if _, err := conn.Write([]byte{0}); err == nil {
		t.Error("the next write succeeded")
	}
}
