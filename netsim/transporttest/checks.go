package transporttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"strings"
	"sync"
	"time"
)

var checks = []check{
	{"alone", 1, func(c *cluster) { c.start(0) }},
	{"all pairs", 3, allPairs},
	{"sizes", 2, sizes},
	{"cancelled Recv", 2, cancelledRecv},
	{"dead peer", 3, deadPeer},
	{"deaf peer", 3, deafPeer},
	{"restarted peer", 2, restartedPeer},
	{"last packet", 2, lastPacket},
	{"leaks", 3, leaks},
}

const small = 100 // bytes

// allPairs uses every link at once, as Serve does.
func allPairs(c *cluster) {
	for i := range c.members {
		c.start(i)
	}
	var links sync.WaitGroup
	for _, from := range c.members {
		for _, to := range c.members {
			if from != to {
				links.Go(func() {
					for i := range 20 {
						from.reach(to, small+50*i)
					}
				})
			}
		}
	}
	links.Wait()
}

func sizes(c *cluster) {
	a, b := c.start(0), c.start(1)
	for _, length := range []int{shortest, 127, 128, 255, 256, 1500, 4096, 4097, 1 << 15, promised} {
		a.reach(b, length)
	}
	// Longer packets may be lost, but not cut, and the link must work afterwards.
	for _, length := range []int{1<<16 - 100, 1<<16 + 1, longest} {
		if p := newPacket(b.index, length); a.send(c.ctx, p) == nil {
			b.got(p, 4*resend)
		}
		a.reach(b, small)
	}
}

// cancelledRecv makes sure that a transport can be served a second time.
func cancelledRecv(c *cluster) {
	a, b := c.start(0), c.start(1)
	for range 3 {
		a.reach(b, small)
		b.deafen()
		b.listen()
	}
	a.reach(b, small)
}

// deadPeer sends to a member that has not started, and then to one that has stopped.
func deadPeer(c *cluster) {
	a, b := c.start(0), c.start(1)
	despite(a, b, 2)
	late := c.start(2)
	a.reach(late, small)
	late.reach(a, small)
	c.stop(late)
	despite(a, b, 2)
}

// deafPeer sends to a member that does not call Recv, until the way there is full.
func deafPeer(c *cluster) {
	a, b, deaf := c.start(0), c.start(1), c.startDeaf(2)
	despite(a, b, deaf.index)
	deaf.listen()
	a.reach(deaf, small)
}

// despite checks that a and b reach each other while a floods a third member,
// and that a Send to that one can be cancelled.
func despite(a, b *instance, third int) {
	c := a.cluster
	ctx, cancel := context.WithCancel(c.ctx)
	sent := make(chan struct{})
	var flood sync.WaitGroup
	flood.Go(func() {
		defer close(sent)
		for range 200 { // 12 MB, which is more than a socket holds
			if a.send(ctx, newPacket(third, promised)) != nil {
				return
			}
			select {
			case sent <- struct{}{}:
			case <-ctx.Done():
				return
			}
		}
	})
	for flowing := true; flowing; {
		select {
		case _, flowing = <-sent:
		case <-time.After(4 * resend): // Send blocks
			flowing = false
		}
	}
	// The blocked Send must not be what gives way, so this is done sooner than it times out.
	held := time.AfterFunc(patience/2, func() {
		c.failf("packets between members %d and %d are held up by a Send to member %d", a.index, b.index, third)
	})
	a.reach(b, small)
	b.reach(a, small)
	held.Stop()
	cancel()
	flood.Wait()
}

func restartedPeer(c *cluster) {
	a := c.start(0)
	for range 3 {
		b := c.start(1)
		a.reach(b, small)
		b.reach(a, small)
		c.stop(b)
	}
}

// lastPacket stops a member as soon as its Send has returned, as a leader that
// hands over does. Any one packet may be lost, so the best of nine decides.
func lastPacket(c *cluster) {
	const enough = 5
	b := c.start(1)
	for arrived, lost := 0, 0; arrived < enough && c.breach() == nil; {
		a := c.start(0)
		a.reach(b, small)
		a.deafen()
		p := newPacket(b.index, small)
		err := a.send(c.ctx, p)
		c.stop(a)
		if err == nil && b.got(p, patience/enough) {
			arrived++
			continue
		}
		lost++
		if lost == enough {
			c.failf("%d of %d packets sent just before a stop were lost: flush in Send, or in stop", lost, lost+arrived)
		}
	}
}

// leaks finds the transport's goroutines by a profiler label, which they inherit,
// and so is not misled by tests that run in parallel.
func leaks(c *cluster) {
	use := func(context.Context) {
		a, b := c.start(0), c.start(1)
		a.reach(b, small)
		b.reach(a, small)
		ctx, cancel := context.WithTimeout(c.ctx, resend)
		defer cancel()
		_ = a.send(ctx, newPacket(2, small)) // to a dead peer
		c.stopAll()
	}
	use(c.ctx) // what start sets up only once, such as a broker, is no leak
	label := fmt.Sprintf("%016x", rand.Uint64())
	pprof.Do(c.ctx, pprof.Labels("transporttest", label), use)

	began := time.Now()
	for c.breach() == nil {
		left := goroutinesLabelled(label)
		if left == "" {
			return
		}
		if time.Since(began) > patience {
			c.failf("goroutines are still running %v after every member has stopped:\n%s", patience, left)
		}
		time.Sleep(resend)
	}
}

func goroutinesLabelled(label string) string {
	var all, found strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&all, 1) // a Builder never fails
	for stack := range strings.SplitSeq(all.String(), "\n\n") {
		if strings.Contains(stack, label) {
			found.WriteString(stack + "\n")
		}
	}
	return found.String()
}
