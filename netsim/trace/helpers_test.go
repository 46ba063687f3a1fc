package trace

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var writers = map[string]func(*Recorder, io.Writer) error{
	"text":   (*Recorder).WriteText,
	"html":   (*Recorder).WriteHTML,
	"shiviz": (*Recorder).WriteShiViz,
}

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func lines(s string) []string { return strings.Split(strings.TrimSuffix(s, "\n"), "\n") }

// recordRun records a run that must succeed.
func recordRun(t testing.TB, g topology.Graph, p netsim.Process, opts ...netsim.Option) (*Recorder, netsim.Stats) {
	t.Helper()
	r := new(Recorder)
	stats, err := netsim.Run(t.Context(), g, p, append(opts, r.Option())...)
	if err != nil {
		t.Fatal(err)
	}
	return r, stats
}

// replay records events that a test has made up, as a run that has not ended.
func replay(events ...netsim.Event) *Recorder {
	r := new(Recorder)
	r.join(false)
	for _, e := range events {
		r.observe(e)
	}
	return r
}

// observe adds a made-up event to the first run.
func (r *Recorder) observe(e netsim.Event) {
	(&host{recorder: r, run: r.runs[0]}).observe(record{Event: e})
}

// msg is an event in the life of a message.
func msg(kind netsim.EventKind, node, peer int, id uint64, body any) netsim.Event {
	return netsim.Event{Kind: kind, Node: node, Peer: peer, Conn: "c", ID: id, Body: body}
}

// local is an event that concerns no message.
func local(kind netsim.EventKind, node int, at time.Duration, body any) netsim.Event {
	return netsim.Event{Kind: kind, Time: at, Node: node, Peer: -1, Body: body}
}

// chatter takes random steps that cause every kind of event but a fault.
func chatter(steps int) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "chat")
		words := []string{"ping", "pong", "gossip about it"}
		for range steps {
			var err error
			switch r := n.Rand(); r.IntN(7) {
			case 0:
				n.Logf("thinking")
			case 1, 2, 3:
				err = c.SendTo(r.IntN(n.Graph().Len()), words[r.IntN(len(words))])
			default:
				brief, cancel := n.WithTimeout(ctx, time.Millisecond)
				_, err = c.Recv(brief)
				cancel()
			}
			if err != nil && !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
		}
		return nil
	}
}

// eachRandomTrace calls check on faulty runs, each in three forms: as it was,
// with a clock for each node, and as one of two hosts would have seen it.
func eachRandomTrace(t *testing.T, check func(t *testing.T, r *Recorder)) {
	t.Helper()
	seen := make(map[netsim.EventKind]bool)
	for seed := range uint64(testenv.Quick(8, 40)) {
		nodes := 1 + int(seed%5)
		opts := []netsim.Option{netsim.Seed(seed), netsim.Jitter(0, time.Millisecond), netsim.Reorder(),
			netsim.Drop(0.15), netsim.Duplicate(0.2), netsim.Crash(0, 2*time.Millisecond)}
		if seed >= 4 {
			opts = append(opts, netsim.Virtual())
		}
		whole, _ := recordRun(t, topology.Complete(nodes), chatter(12), opts...)

		skewed, host := replay(), replay()
		skew := rand.New(rand.NewPCG(seed, 0)).Perm(nodes)
		for _, e := range whole.Events() {
			seen[e.Kind] = true
			if e.Node%2 == 0 {
				host.observe(e)
			}
			e.Time += time.Duration(skew[e.Node]) * time.Second
			skewed.observe(e)
		}
		for _, r := range []*Recorder{whole, skewed, host} {
			check(t, r)
			if t.Failed() {
				t.Fatalf("seed %d:\n%s", seed, written(t, r.WriteText))
			}
		}
	}
	for k := netsim.EventSend; k <= netsim.EventReturn; k++ {
		if !seen[k] {
			t.Errorf("no run had a %v", k)
		}
	}
}
