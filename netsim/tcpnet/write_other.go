//go:build !unix

package tcpnet

import "syscall"

// writeNow writes nothing, since a write on this system might wait.
func writeNow(syscall.RawConn, []byte) int { return 0 }
