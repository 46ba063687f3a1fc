package tcpnet

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"time"
)

// Each end of a connection begins with the greeting. Then the end that dialed
// writes packets, each after its length in four big-endian bytes. The other end
// writes a byte at every beat, and the dialer answers with the length alive.
//
// The byte caughtUp invites the dialer to write the length probe, which is answered with
// another once the packets before it have been taken in. A dialer that does not know that
// byte takes it for a beat, and one that is never invited never probes.
const (
	magic     = "PRLT"
	version   = 1
	greeting  = magic + string(rune(version))
	alive     = math.MaxUint32
	probe     = math.MaxUint32 - 1
	heartbeat = 0
	caughtUp  = 1
	maxPacket = 1 << 20

	// What is in a socket's buffer can no longer be overtaken. Left to itself the
	// system would put megabytes of bulk traffic there, ahead of an urgent packet.
	socketBuffer = 256 << 10
)

type timing struct {
	beat    time.Duration
	silence time.Duration // ends a connection; also the limit for making one
	write   time.Duration // for one packet
	linger  time.Duration // at Close
}

var standard = timing{beat: time.Second, silence: 3 * time.Second, write: 10 * time.Second, linger: time.Second}

// greet exchanges greetings, after the TLS handshake if there is one. Under TLS
// 1.3 this is also how a dialer learns that its certificate was refused.
func greet(conn net.Conn, deadline time.Time) error {
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, greeting); err != nil {
		return fmt.Errorf("the handshake failed (do both ends have the same secret or TLS authority?): %w", err)
	}
	var got [len(greeting)]byte
	switch _, err := io.ReadFull(conn, got[:]); {
	case err != nil:
		return fmt.Errorf("no greeting came (do both ends use tcpnet, and the same secret or TLS authority, or none?): %w", err)
	case string(got[:len(magic)]) != magic:
		return fmt.Errorf("it does not speak tcpnet: it began with %q", got)
	case got[len(magic)] != version:
		return fmt.Errorf("it speaks version %d of tcpnet, and this is version %d", got[len(magic)], version)
	}
	return conn.SetDeadline(time.Time{})
}

// bufferFrame leaves any error to the Writer, which keeps its first for Flush.
func bufferFrame(w *bufio.Writer, length uint32, packet []byte) {
	_, _ = w.Write(binary.BigEndian.AppendUint32(w.AvailableBuffer(), length))
	_, _ = w.Write(packet)
}

// readPacket answers on w the probes that come before the packet.
func readPacket(r *bufio.Reader, w io.Writer) ([]byte, error) {
	for {
		prefix, err := r.Peek(4)
		if err != nil {
			return nil, err
		}
		length := binary.BigEndian.Uint32(prefix)
		_, _ = r.Discard(4) // they are in the buffer
		switch {
		case length == alive:
		case length == probe:
			invite(w)
		case length > maxPacket:
			return nil, fmt.Errorf("a packet has %d bytes, and the limit is %d", length, maxPacket)
		default:
			packet := make([]byte, length)
			_, err := io.ReadFull(r, packet)
			return packet, err
		}
	}
}

// invite ignores a failed write, since the connection may still hold the last packets of
// a member that has stopped.
func invite(w io.Writer) { _, _ = w.Write([]byte{caughtUp}) }

// A deadline is the one that was last set on one direction of a connection.
// Setting it for every packet is costly, so it is set a little late, and left
// until that margin is used up.
type deadline struct{ at time.Time }

// renew returns a time at least limit from now, and whether it has yet to be set.
func (d *deadline) renew(limit time.Duration) (at time.Time, stale bool) {
	stale = time.Until(d.at) < limit
	if stale {
		d.at = time.Now().Add(limit + limit/64)
	}
	return d.at, stale
}

// An impatient reader fails when its connection stays silent.
type impatient struct {
	conn     net.Conn
	silence  time.Duration
	deadline deadline
}

func (r *impatient) Read(b []byte) (int, error) {
	if at, stale := r.deadline.renew(r.silence); stale {
		if err := r.conn.SetReadDeadline(at); err != nil {
			return 0, err
		}
	}
	return r.conn.Read(b)
}
