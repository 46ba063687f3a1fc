package machine_test

import (
	"context"
	"fmt"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

// An asker repeats its question until it has an answer.
type asker struct{ answer string }

func (a *asker) Start(t *machine.Turn[string]) error { return a.Timeout(t) }

func (a *asker) Timeout(t *machine.Turn[string]) error {
	t.SendTo(1, "ping")
	t.SetTimer(time.Second)
	return nil
}

func (a *asker) Receive(t *machine.Turn[string], m netsim.Message[string]) error {
	a.answer = m.Body
	t.Finish()
	return nil
}

// A machine and a blocking process talk on one conversation.
func ExampleDrive() {
	_, err := netsim.Run(context.Background(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		conn := netsim.Open[string](n, "ping")
		if n.Index() == 0 {
			a := new(asker)
			err := machine.Drive(ctx, n, conn, a)
			fmt.Println(a.answer, "after", n.Now())
			return err
		}
		for range 3 { // it is slow to answer
			if _, err := conn.Recv(ctx); err != nil {
				return err
			}
		}
		return conn.SendTo(0, "pong")
	}, netsim.Virtual())
	fmt.Println(err)
	// Output:
	// pong after 2s
	// <nil>
}
