//go:build unix

package tcpnet

import "syscall"

// writeNow writes as much of b as the socket has room for, and returns how much that
// was. A failure counts as no room: the write that follows will report it.
func writeNow(socket syscall.RawConn, b []byte) (n int) {
	_ = socket.Write(func(fd uintptr) bool {
		n, _ = syscall.Write(int(fd), b)
		return true
	})
	return max(n, 0)
}
