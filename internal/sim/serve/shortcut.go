package serve

import "context"

type shortcutKey struct{}

// Shortcut lets a transport spare most packets two changes of goroutine, which cost
// more than all the rest of the engine's work. t calls it in Recv, with that call's
// context. It does nothing and returns nil unless t itself was given to [New], since
// a transport that wraps t must see every packet.
//
// When nothing waits for a peer, the links first offer its packet to trySend, which
// must never block. If that reports false, the peer's next Send has the same packet.
//
// take delivers a packet on its caller's goroutine, and may have many callers. Once
// the links have stopped receiving, it leaves the packet and reports false.
func Shortcut(ctx context.Context, t Transport, trySend func(to int, packet []byte) bool) (take func(packet []byte) bool) {
	l, _ := ctx.Value(shortcutKey{}).(*Links)
	if l == nil || l.transport != t {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trySend = trySend
	return l.take
}
