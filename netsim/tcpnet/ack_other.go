//go:build !linux

package tcpnet

import "syscall"

func delayAcks(syscall.RawConn) {}
