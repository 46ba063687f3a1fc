package trace_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/trace"
	"github.com/parley/parley/topology"
)

type ballot struct {
	term    int
	granted bool
}

// String begins with the kind of message, by which the diagram colours it.
func (b ballot) String() string {
	if b.granted {
		return fmt.Sprintf("grant term=%d", b.term)
	}
	return fmt.Sprintf("ask term=%d", b.term)
}

// vote has node 0 ask node 1 for its vote.
func vote(ctx context.Context, n *netsim.Node) error {
	c := netsim.Open[ballot](n, "vote")
	if n.Index() == 0 {
		if err := c.SendTo(1, ballot{term: 3}); err != nil {
			return err
		}
	}
	m, err := c.Recv(ctx)
	if err != nil {
		return err
	}
	if m.Body.granted {
		n.Logf("elected")
		return nil
	}
	return c.Send(m.Port, ballot{term: m.Body.term, granted: true})
}

func Example() {
	var rec trace.Recorder
	_, err := netsim.Run(context.Background(), topology.Complete(2), vote,
		netsim.Virtual(), netsim.Jitter(2*time.Millisecond, 2*time.Millisecond), rec.Option())
	if err != nil {
		log.Print(err) // the trace of a failed run is the one to read
	}
	if err := rec.WriteText(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	//  0s  node 0  send    #1 to 1    vote: ask term=3
	// 2ms  node 1  recv    #1 from 0  vote: ask term=3
	// 2ms  node 1  send    #2 to 0    vote: grant term=3
	// 2ms  node 1  return
	// 4ms  node 0  recv    #2 from 1  vote: grant term=3
	// 4ms  node 0  note    elected
	// 4ms  node 0  return
	// The run ended without an error.
}

// A run can end well and still give a wrong result. Fail puts that in the trace.
func ExampleRecorder_Fail() {
	var rec trace.Recorder
	rec.SetTitle("An election of two")
	rec.SetNames("candidate", "voter")
	stats, err := netsim.Run(context.Background(), topology.Complete(2), vote, netsim.Virtual(), rec.Option())
	if err == nil && stats.Sent > 1 {
		rec.Fail(fmt.Errorf("%d messages were sent, and the budget is 1", stats.Sent))
	}
	if err := rec.WriteText(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// node 0 (candidate)  send    #1 to 1    vote: ask term=3
	// node 1 (voter)      recv    #1 from 0  vote: ask term=3
	// node 1 (voter)      send    #2 to 0    vote: grant term=3
	// node 1 (voter)      return
	// node 0 (candidate)  recv    #2 from 1  vote: grant term=3
	// node 0 (candidate)  note    elected
	// node 0 (candidate)  return
	// A check failed after the run:
	// 	2 messages were sent, and the budget is 1
}

func ExampleRecorder_WriteShiViz() {
	var rec trace.Recorder
	if _, err := netsim.Run(context.Background(), topology.Complete(2), vote, netsim.Virtual(), rec.Option()); err != nil {
		log.Print(err)
	}
	if err := rec.WriteShiViz(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// (?<host>\S*) (?<clock>{.*})\n(?<event>.*)
	//
	// node0 {"node0":1}
	// send #1 to 1 vote: ask term=3
	// node1 {"node0":1,"node1":1}
	// recv #1 from 0 vote: ask term=3
	// node1 {"node0":1,"node1":2}
	// send #2 to 0 vote: grant term=3
	// node1 {"node0":1,"node1":3}
	// return
	// node0 {"node0":2,"node1":2}
	// recv #2 from 1 vote: grant term=3
	// node0 {"node0":3,"node1":2}
	// note elected
	// node0 {"node0":4,"node1":2}
	// return
}

func ExampleRecorder_WriteHTML() {
	var rec trace.Recorder
	if _, err := netsim.Run(context.Background(), topology.Complete(2), vote, rec.Option()); err != nil {
		log.Print(err)
	}
	var page bytes.Buffer
	if err := rec.WriteHTML(&page); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("vote.html", page.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}
