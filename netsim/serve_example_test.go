package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"sync"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/tcpnet"
)

// Two members in one program; a real service has one in each. Member 1 may not be
// listening yet, and any packet may be lost, so member 0 asks until it is answered.
func ExampleServe() {
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()
	ask := func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[string](n, "chat")
		for {
			if err := c.SendTo(1, "hello"); err != nil {
				return err
			}
			soon, cancel := n.WithTimeout(ctx, 100*time.Millisecond)
			m, err := c.Recv(soon)
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) {
				fmt.Println(m.Body)
				shutDown()
				return err
			}
		}
	}
	answer := func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[string](n, "chat")
		for {
			m, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			if err := c.Send(m.Port, fmt.Sprint(m.Body, " to you, member ", m.From)); err != nil {
				return err
			}
		}
	}

	addrs := freeAddresses(2)
	var members sync.WaitGroup
	for self, process := range []netsim.Process{ask, answer} {
		members.Go(func() {
			t, err := tcpnet.Listen(addrs, self, nil)
			if err != nil {
				log.Fatal(err)
			}
			defer t.Close()
			if err := netsim.Serve(ctx, t, process); err != nil {
				log.Fatal(err)
			}
		})
	}
	members.Wait()
	// Output: hello to you, member 0
}

func freeAddresses(count int) (addrs []string) {
	for len(addrs) < count {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		defer l.Close()
		addrs = append(addrs, l.Addr().String())
	}
	return addrs
}
