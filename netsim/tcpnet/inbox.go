package tcpnet

import (
	"context"
	"sync/atomic"
)

// An inbox takes packets from the readers of connections. They wait in it for Recv,
// unless Serve is the caller of Recv and has dealt with all that came before. Then
// the reader delivers its packet itself.
type inbox struct {
	packets  chan []byte
	ahead    atomic.Int64 // packets that wait, or that Recv has returned since it was last called
	taken    atomic.Int64 // the latter
	shortcut atomic.Pointer[func([]byte) bool]
}

// await begins a call of Recv. shortcut may be nil.
func (in *inbox) await(shortcut func([]byte) bool) {
	if shortcut == nil {
		in.shortcut.Store(nil)
	} else {
		in.shortcut.Store(new(shortcut))
	}
	in.ahead.Add(-in.taken.Swap(0))
}

// put reports false if ctx ended while the inbox was full.
func (in *inbox) put(ctx context.Context, packet []byte) bool {
	if deliver := in.shortcut.Load(); deliver != nil && in.ahead.Load() == 0 && (*deliver)(packet) {
		return true
	}
	in.ahead.Add(1)
	if !put(ctx, in.packets, packet) {
		in.ahead.Add(-1)
		return false
	}
	return true
}
