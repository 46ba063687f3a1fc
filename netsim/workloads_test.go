package netsim_test

import (
	"context"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// token passes one token round a ring, laps times.
func token(laps int) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "token")
		if n.Index() == 0 {
			if err := c.Send(topology.Next, 0); err != nil {
				return err
			}
		}
		for lap := 1; lap <= laps; lap++ {
			msg, err := c.Recv(ctx)
			if err != nil || n.Index() == 0 && lap == laps {
				return err
			}
			if err := c.Send(topology.Next, msg.Body+1); err != nil {
				return err
			}
		}
		return nil
	}
}

// waryToken is token with a time-out, which never passes, round each Recv.
func waryToken(laps int) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) (err error) {
		c := netsim.Open[int](n, "token")
		if n.Index() == 0 {
			err = c.Send(topology.Next, 0)
		}
		for lap := 1; lap <= laps && err == nil; lap++ {
			wary, cancel := n.WithTimeout(ctx, time.Minute)
			_, err = c.Recv(wary)
			cancel()
			if err == nil && (n.Index() != 0 || lap < laps) {
				err = c.Send(topology.Next, lap)
			}
		}
		return err
	}
}

// tokens has every node of a ring start a token, and pass one on, laps times in all.
func tokens(laps int) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) (err error) {
		c := netsim.Open[int](n, "tokens")
		for lap := 0; lap < laps && err == nil; lap++ {
			if err = c.Send(topology.Next, lap); err == nil {
				_, err = c.Recv(ctx)
			}
		}
		return err
	}
}

// elected is the message that ends changRoberts; any other is an id.
const elected = -1

// changRoberts elects on a ring whose ids descend, its worst case.
func changRoberts(ctx context.Context, n *netsim.Node) error {
	c, id := netsim.Open[int](n, "election"), n.Graph().Len()-n.Index()
	for out := id; ; {
		if err := c.Send(topology.Next, out); err != nil || out == elected && n.Index() != 0 {
			return err
		}
		out = 0
		for out != elected && out < id {
			msg, err := c.Recv(ctx)
			if err != nil || msg.Body == elected && n.Index() == 0 {
				return err
			}
			out = msg.Body
		}
		if out == id {
			out = elected
		}
	}
}

// allToAll sends on every port and reads as many messages, waves times.
func allToAll(waves int) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c, degree := netsim.Open[int](n, "all"), n.Graph().Degree(n.Index())
		for range waves {
			for p := range topology.Port(degree) {
				if err := c.Send(p, 1); err != nil {
					return err
				}
			}
			for range degree {
				if _, err := c.Recv(ctx); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// exchange holds one short conversation on a ring, and leaves a message unread.
func exchange(ctx context.Context, n *netsim.Node) error {
	c := netsim.Open[int](n, "exchange")
	defer c.Close()
	for range 2 {
		if err := c.Send(topology.Next, 1); err != nil {
			return err
		}
	}
	_, err := c.Recv(ctx)
	return err
}

// inChild runs p in a goroutine started by Go.
func inChild(p netsim.Process) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error { return n.Go(ctx, "child", p)(ctx) }
}

// repeat runs p again and again.
func repeat(times int, p netsim.Process) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = p(ctx, n)
		}
		return err
	}
}

// backlog sends count messages along a ring before it reads any.
func backlog(count int) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) (err error) {
		c := netsim.Open[int](n, "backlog")
		for i := 0; i < count && err == nil; i++ {
			err = c.Send(topology.Next, i)
		}
		for i := 0; i < count && err == nil; i++ {
			_, err = c.Recv(ctx)
		}
		return err
	}
}

// brood has count children of each node hold a conversation, all at once.
func brood(count int) netsim.Process { return crowd(count, exchange) }

// crowd runs p in count children of each node, all at once.
func crowd(count int, p netsim.Process) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) (err error) {
		waits := make([]func(context.Context) error, count)
		for i := range waits {
			waits[i] = n.Go(ctx, "child", p)
		}
		for i := 0; i < count && err == nil; i++ {
			err = waits[i](ctx)
		}
		return err
	}
}

// relay passes a token once round a ring, a hop in each round.
func relay(ctx context.Context, n *netsim.Node) error {
	r := netsim.OpenRounds[int](n, "relay")
	if n.Index() == 0 {
		if err := r.Send(topology.Next, 1); err != nil {
			return err
		}
	}
	if _, _, err := r.Wait(ctx, netsim.Never); err != nil || n.Index() == 0 {
		return err
	}
	return r.Send(topology.Next, 1)
}
