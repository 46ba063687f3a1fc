package serve_test

import (
	"context"
	"fmt"
	"reflect"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/serve"
)

// A pipe is a transport that leads one way.
type pipe struct {
	in  <-chan []byte
	out chan<- []byte
}

func (p pipe) Send(_ context.Context, _ int, packet []byte) error {
	p.out <- append([]byte(nil), packet...)
	return nil
}

func (p pipe) Recv(ctx context.Context) ([]byte, error) {
	select {
	case packet := <-p.in:
		return packet, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A reporter is a node that tells what happens to it.
type reporter chan string

func (r reporter) Deliver(m sim.Arrival) error {
	var text string
	if _, err := m.Decode(reflect.ValueOf(&text).Elem()); err != nil {
		return err
	}
	r <- fmt.Sprintf("%q from %d on %s", text, m.From, m.Name)
	return nil
}

func (r reporter) Lost(_ int, _ string, why error) { r <- why.Error() }
func (r reporter) Fail(err error)                  { r <- err.Error() }

func Example() {
	wire, news := make(chan []byte, 2), make(reporter, 2)
	sender := serve.New(context.Background(), pipe{out: wire}, 0, 2, news)
	defer sender.Close()
	receiver := serve.New(context.Background(), pipe{in: wire}, 1, 2, news)
	defer receiver.Close()
	receiver.Start()

	wire <- []byte("PRLP\x09")
	if err := sender.Send(1, "greetings", "string", reflect.ValueOf("hello")); err != nil {
		fmt.Println(err)
	}
	fmt.Println(<-news)
	fmt.Println(<-news)
	// Output:
	// the packet is of version 9, and this member reads version 1
	// "hello" from 0 on greetings
}
