package testenv

import "net"

// FreeAddresses returns addresses on 127.0.0.1 at which nothing listens for TCP.
func FreeAddresses(count int) (addrs []string) {
	for range count {
		l := Must(net.Listen("tcp", "127.0.0.1:0"))
		defer l.Close()
		addrs = append(addrs, l.Addr().String())
	}
	return addrs
}
