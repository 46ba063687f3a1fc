// Failover elects a coordinator, crashes it, notices by a heartbeat time-out, and
// elects again among the survivors.
//
// It shows how far one-shot elections go, and is no pattern for a service: for that,
// see election.Lead and examples/singleton. It is safe only while the time-out is longer
// than any delay or pause. A coordinator that is slow, not dead, would go on leading
// beside the new one. A crash during an election would stall it for good.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var names = []string{"ash", "birch", "cedar", "fir", "oak"}

const (
	beatEvery = 100 * time.Millisecond
	beats     = 10 // the job is done once a coordinator has sent this many
	timeout   = 5 * beatEvery
	crashAt   = 450 * time.Millisecond
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "failover:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, w io.Writer, opts ...netsim.Option) error {
	out := log.New(w, "", 0)
	// The largest name wins, so the last node is the one to crash.
	opts = append(opts, netsim.Jitter(0, 5*time.Millisecond), netsim.Crash(len(names)-1, crashAt))
	stats, err := netsim.Run(ctx, topology.Complete(len(names)), func(ctx context.Context, n *netsim.Node) error {
		return serve(ctx, n, out)
	}, opts...)
	if err != nil {
		return err
	}
	out.Printf("done; crashed nodes: %v", stats.Crashed)
	return nil
}

// serve goes through one term for each coordinator.
func serve(ctx context.Context, n *netsim.Node, out *log.Logger) error {
	members := make([]int, len(names))
	for i := range members {
		members[i] = i
	}
	for {
		// This is a new election among other members, and no retry. Never put a time-out
		// on the call and try again: a node that is late would stay one call behind.
		won, err := election.Broadcast(ctx, n, names[n.Index()], election.Among(members...))
		if err != nil {
			return err
		}
		// Each term has a conversation of its own, so a late beat cannot reach the next.
		heart := netsim.Open[int](n, "heartbeat")
		if won.Elected {
			out.Printf("%s coordinates nodes %v", won.Leader, members)
			return lead(ctx, n, heart, members)
		}
		if err := follow(ctx, n, heart); !errors.Is(err, errSilent) {
			return err
		}
		heart.Close()
		out.Printf("%s: no beat from %s for %v", names[n.Index()], won.Leader, timeout)
		members = slices.DeleteFunc(members, func(node int) bool { return node == won.Node })
	}
}

func lead(ctx context.Context, n *netsim.Node, heart *netsim.Conn[int], members []int) error {
	for beat := 1; beat <= beats; beat++ {
		if err := n.Sleep(ctx, beatEvery); err != nil {
			return err
		}
		for _, node := range members {
			if node == n.Index() {
				continue
			}
			if err := heart.SendTo(node, beat); err != nil {
				return err
			}
		}
	}
	return nil
}

var errSilent = errors.New("the coordinator is silent")

func follow(ctx context.Context, n *netsim.Node, heart *netsim.Conn[int]) error {
	for {
		patience, cancel := n.WithTimeout(ctx, timeout)
		beat, err := heart.Recv(patience)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return errSilent
		}
		if err != nil || beat.Body == beats {
			return err
		}
	}
}
