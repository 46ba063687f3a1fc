package tcpnet_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/parley/parley/netsim/tcpnet"
)

// Two members in one program. A service gives its transport to netsim.Serve,
// which calls Send and Recv.
func Example() {
	addrs := freeAddresses(2)
	cfg, err := tcpnet.Secret("read this from your store of secrets")
	if err != nil {
		log.Fatal(err)
	}
	var members [2]*tcpnet.Transport
	for self := range members {
		t, err := tcpnet.Listen(addrs, self, cfg)
		if err != nil {
			log.Fatal(err)
		}
		defer t.Close()
		members[self] = t
	}

	ctx := context.Background()
	if err := members[0].Send(ctx, 1, []byte("hello")); err != nil {
		log.Fatal(err)
	}
	packet, err := members[1].Recv(ctx)
	fmt.Println(string(packet), err)
	// Output: hello <nil>
}

func freeAddresses(count int) []string {
	addrs := make([]string, count)
	for i := range addrs {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		defer l.Close()
		addrs[i] = l.Addr().String()
	}
	return addrs
}
