package doctest_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// serve hands out ids, and must never repeat one. It starts afresh after each crash.
func serve(ctx context.Context, n *netsim.Node) error {
	conn := netsim.Listen[int](n, "ids")
	last, _ := strconv.Atoi(string(n.Load("last"))) // 0 on an empty disk
	for {
		request, err := conn.Recv(ctx)
		if err != nil {
			return err
		}
		last++
		n.Store("last", []byte(strconv.Itoa(last)))
		if err := n.Sync(ctx); err != nil { // take this out, and the test fails
			return err
		}
		if err := conn.SendTo(request.From, last); err != nil {
			return err
		}
	}
}

func TestIDsNeverRepeat(t *testing.T) {
	explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
		seen := map[int]bool{} // made out here, so it outlasts the client's crashes
		_, err := netsim.Run(ctx, topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
			if n.Index() == 0 {
				return serve(ctx, n)
			}
			conn := netsim.Listen[int](n, "ids")
			for len(seen) < 20 {
				if err := conn.SendTo(0, 0); err != nil {
					return err
				}
				wait, cancel := n.WithTimeout(ctx, 50*time.Millisecond)
				reply, err := conn.Recv(wait)
				cancel()
				switch {
				case errors.Is(err, context.DeadlineExceeded): // ask again
				case err != nil:
					return err
				case seen[reply.Body]:
					return fmt.Errorf("id %d was given twice", reply.Body)
				default:
					seen[reply.Body] = true
				}
			}
			n.Stop()
			return nil
		}, opt, netsim.Jitter(0, 10*time.Millisecond), netsim.Chaos(100*time.Millisecond, time.Second), netsim.MaxTime(time.Minute))
		return err
	})
}
