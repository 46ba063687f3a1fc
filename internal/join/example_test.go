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

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type greeting string

func (g greeting) String() string  { return string(g) }
func (g greeting) WireSize() int64 { return int64(len(g)) }

// Each node greets the other when its alarm rings, and waits to be greeted.
func Example() {
	_, err := netsim.Run(context.Background(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		m := join.Open[greeting](n, "greetings")
		room := m.Room("reply")
		var greeted join.Waiter
		return m.Run(ctx, join.Protocol[greeting]{
			Alarm: func() { m.Send(0, "hello") },
			Handle: func(msg netsim.Message[greeting]) {
				fmt.Println(n.Now(), msg.Body, "from node", msg.From)
				greeted.Wake()
			},
			Leave: m.Finish,
		}, func(ctx context.Context) error {
			m.Lock()
			defer m.Unlock()
			m.SetAlarm(time.Hour)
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
