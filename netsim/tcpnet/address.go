package tcpnet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"unicode"
)

func checkAddresses(addrs []string, self int) error {
	if self < 0 || self >= len(addrs) {
		return fmt.Errorf("there is no member %d among %d addresses", self, len(addrs))
	}
	seen := map[string]int{}
	for i, addr := range addrs {
		if strings.ContainsFunc(addr, unicode.IsSpace) {
			return fmt.Errorf("the address %q of member %d has a space in it", addr, i)
		}
		if err := checkPort(addr, i == self); err != nil {
			return fmt.Errorf("the address %q of member %d is not host:port: %w", addr, i, err)
		}
		if first, twice := seen[addr]; twice {
			return fmt.Errorf("members %d and %d have the same address, %s", first, i, addr)
		}
		seen[addr] = i
	}
	return nil
}

func checkPort(addr string, own bool) error {
	_, port, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	switch number, err := net.LookupPort("tcp", port); {
	case port == "": // which the system would take for 0
		return errors.New("the port is empty")
	case err == nil && number == 0 && !own:
		return errors.New("port 0 cannot be dialed")
	default:
		return err
	}
}

// checkLoopback refuses an address that other machines may reach, or be reached at.
func checkLoopback(addr string) error {
	host, _, _ := net.SplitHostPort(addr) // a malformed address has no host, and is refused
	ip, _ := netip.ParseAddr(host)
	if ip.IsLoopback() || strings.EqualFold(host, "localhost") {
		return nil
	}
	return fmt.Errorf("%q is not a loopback address, and with a nil TLS config anyone who reaches a member's port is a member: "+
		"pass the config of tcpnet.Secret or one with your own certificates, "+
		"or call tcpnet.ListenPlaintext if the network itself keeps strangers out", addr)
}

// stayOnLoopback is the Control of a socket. It sees what "localhost" resolved to.
func stayOnLoopback(_, addr string, _ syscall.RawConn) error { return checkLoopback(addr) }
