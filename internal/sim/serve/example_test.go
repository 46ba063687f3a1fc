package serve_test

import (
	"context"
	"fmt"

	"github.com/parley/parley/internal/sim/serve"
	"github.com/parley/parley/internal/sim/wire"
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

func (r reporter) Deliver(h wire.Header, body []byte) error {
	text, err := wire.Unmarshal[string](body)
	if err != nil {
		return err
	}
	r <- fmt.Sprintf("%q from %d on %s", text, h.From, h.Name)
	return nil
}

func (r reporter) Lost(_ int, _ string, why error) { r <- why.Error() }
func (r reporter) Fail(err error)                  { r <- err.Error() }

func Example() {
	line, news := make(chan []byte, 2), make(reporter, 2)
	sender := serve.New(context.Background(), pipe{out: line}, 0, 2, news)
	defer sender.Close()
	receiver := serve.New(context.Background(), pipe{in: line}, 1, 2, news)
	defer receiver.Close()
	receiver.Start()

	line <- []byte("PRLP\x09")
	packet, err := wire.Pack(wire.Header{Size: 2, From: 0, To: 1, Name: "greetings"}, "hello")
	if err != nil {
		fmt.Println(err)
	}
	sender.Send(1, "greetings", packet)
	fmt.Println(<-news)
	fmt.Println(<-news)
	// Output:
	// the packet is of version 9, and this member reads version 1
	// "hello" from 0 on greetings
}
