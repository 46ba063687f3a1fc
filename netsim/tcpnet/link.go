package tcpnet

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/lag"
)

// A link is a connection that this member dialed.
type link struct {
	socket *net.TCPConn
	conn   net.Conn // the socket, or TLS on it
	timing timing

	mu       sync.Mutex // for writing
	out      *bufio.Writer
	deadline deadline

	lag     lag.Meter
	invited atomic.Bool // the peer answers probes

	guard atomic.Pointer[guard] // for the context of the latest send
}

// A guard closes a link if a context ends in the midst of a send: a packet that is
// half written spoils the stream. Callers mostly use one context for every packet,
// so a guard is kept until another comes.
type guard struct {
	done    <-chan struct{}
	writing atomic.Bool
	stop    func() bool
}

// close closes the socket itself, since TLS would first wait to write a farewell.
func (l *link) close() {
	l.socket.Close()
	l.replaceGuard(nil)
	l.lag.Answer(nil) // whoever waits will find the socket closed
}

func (l *link) send(ctx context.Context, packet []byte) error {
	g := l.guardFor(ctx)
	g.writing.Store(true)
	if err := ctx.Err(); err != nil { // the guard may have come and gone already
		return err
	}
	l.mu.Lock()
	err := l.write(uint32(len(packet)), packet)
	l.mu.Unlock()
	if !g.writing.Swap(false) {
		return ctx.Err()
	}
	return err
}

func (l *link) guardFor(ctx context.Context) *guard {
	if g := l.guard.Load(); g != nil && g.done == ctx.Done() {
		return g
	}
	g := &guard{done: ctx.Done()}
	g.stop = context.AfterFunc(ctx, func() {
		if g.writing.Swap(false) {
			l.socket.Close()
		}
	})
	l.replaceGuard(g)
	return g
}

func (l *link) replaceGuard(g *guard) {
	if old := l.guard.Swap(g); old != nil {
		old.stop()
	}
}

func (l *link) write(length uint32, packet []byte) error {
	if at, stale := l.deadline.renew(l.timing.write); stale {
		if err := l.conn.SetWriteDeadline(at); err != nil {
			return err
		}
	}
	bufferFrame(l.out, length, packet)
	if length != alive && l.invited.Load() && l.lag.Ask() {
		bufferFrame(l.out, probe, nil)
	}
	return l.out.Flush()
}

// watch answers the peer's beats, and closes the link when they stop. Only a
// reader learns that the peer has gone: a write to a dead connection succeeds once.
func (l *link) watch(ctx context.Context) {
	gone := make(chan struct{})
	defer close(gone)
	defer l.close()
	// Closing outright would answer the next beat with a reset, which destroys the
	// packets still on their way. So say that no more will come, and let the peer close.
	defer context.AfterFunc(ctx, func() {
		_ = l.socket.CloseWrite() // fails only if the link is dead already
		select {
		case <-gone:
		case <-time.After(l.timing.linger):
			l.close()
		}
	})()

	beats := impatient{conn: l.conn, silence: l.timing.silence}
	for buffer := make([]byte, 16); ; {
		n, err := beats.Read(buffer)
		if err != nil {
			return
		}
		if bytes.IndexByte(buffer[:n], caughtUp) >= 0 {
			l.invited.Store(true)
			l.lag.Answer(nil)
		}
		if bytes.IndexByte(buffer[:n], heartbeat) < 0 {
			continue
		}
		if l.mu.TryLock() { // otherwise a packet is being written, which says as much
			err := l.write(alive, nil)
			l.mu.Unlock()
			if err != nil && ctx.Err() == nil {
				return
			}
		}
	}
}
