package natsnet_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Each leader hands over at once, until all three have led.
func TestLeadAcrossHosts(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patient)
	defer cancel()
	electing, finish := context.WithCancel(ctx)
	defer finish()
	var mu sync.Mutex
	var last election.Term
	led := map[int]bool{}
	_, err := cluster{nc: fresh(t), hosts: 3}.run(ctx, topology.Complete(3), func(_ context.Context, n *netsim.Node) error {
		err := election.Lead(electing, n, "job", func(_ context.Context, term election.Term) error {
			mu.Lock()
			defer mu.Unlock()
			if !term.Held() { // it was starved, and may have been replaced
				return nil
			}
			if held := last.Held(); held || term.Token <= last.Token {
				t.Errorf("token %d follows token %d, whose Held is %v", term.Token, last.Token, held)
			}
			last, led[term.Node] = term, true
			if len(led) == 3 {
				finish()
			}
			return nil
		}, election.Lease(500*time.Millisecond))
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
	testenv.Check(t, err)
	if len(led) != 3 {
		t.Errorf("only %v led", led)
	}
}
