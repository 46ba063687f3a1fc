package tcpnet

import "syscall"

// delayAcks lets one acknowledgement serve several packets. Linux does that by itself
// only where data flows both ways. Otherwise each read of a small packet first sends an
// acknowledgement, which costs as much as the packet did. The setting wears off when
// the connection is idle.
func delayAcks(socket syscall.RawConn) {
	_ = socket.Control(func(fd uintptr) { // it works without
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 0)
	})
}
