package join_test

import (
	"context"
	"fmt"
	"log"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestMain(d *testing.M) { goleak.VerifyTestMain(d) }

type greeting string

func (g greeting) String() string  { return string(g) }
func (g greeting) WireSize() int64 { return int64(len(g)) }

// Each node greets the other when its alarm rings, and waits to be greeted.
func Example() {
	_, err := netsim.Run(context.Background(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		d := join.Open[greeting](n, "greetings")
		room := d.Room("reply")
		var greeted join.Waiter
		return d.Run(ctx, join.Protocol[greeting]{
			Alarm: func() { d.Send(0, new(greeting("hello"))) },
			Handle: func(from int, _ topology.Port, g *greeting) {
				fmt.Println(n.Now(), *g, "from node", from)
				greeted.Wake()
			},
			Leave: d.Finish,
		}, func(ctx context.Context) error {
			d.Lock()
			defer d.Unlock()
			d.SetAlarm(time.Hour)
			return room.Wait(ctx, &greeted)
		})
	}, netsim.Virtual(), netsim.Jitter(time.Second, time.Second))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// 1h0m1s hello from node 0
	// 1h0m1s hello from node 1
}
