package termination

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

func TestDebtsAgainstAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var ds debts[int]
	model, total := map[int]int{}, 0
	for range 20_000 {
		switch p := r.IntN(10); {
		case r.IntN(5) < 2:
			ds.add(p)
			model[p], total = model[p]+1, total+1
		case ds.pay(p) != (model[p] > 0):
			t.Fatalf("pay(%d) is wrong with the debts %v", p, model)
		case model[p] > 0:
			model[p], total = model[p]-1, total-1
		}
		if ds.total != total || ds.used+len(ds.more) > total {
			t.Fatalf("got %+v, want %v", ds, model)
		}
	}
}

func TestFilterRemembersOnlyWhatIsOnItsWay(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var f filter
	seen, highest := map[uint64]bool{}, uint64(0)
	for batch := range uint64(500) {
		for _, i := range r.Perm(20) { // each of ten numbers twice; the very first never comes
			seq := 2 + 10*batch + uint64(i/2)
			if f.repeat(0, seq) != seen[seq] {
				t.Fatalf("number %d: seen is %v, but the filter says otherwise", seq, seen[seq])
			}
			seen[seq], highest = true, max(highest, seq)
			if want := int(highest) - len(seen); len(f.missing) != want {
				t.Fatalf("the filter keeps %d numbers, want %d", len(f.missing), want)
			}
		}
	}
	if f.repeat(1, 5) || f.repeat(0, 1) || !f.repeat(0, 1) {
		t.Error("wrong about another port, or about a very late message")
	}
}

func TestNoticesTakeShortestRoutes(t *testing.T) {
	torus, err := topology.NewCube(5, 3, topology.TwoWay)
	testenv.Check(t, err)
	for _, g := range []topology.Graph{topology.Ring(1), topology.Ring(2), topology.Ring(9), topology.Complete(6), topology.Shuffle(torus, 1)} {
		root := g.Len() / 2
		places, depth := span(g, root), slices.Repeat([]int{-1}, g.Len())
		var descend func(node, d int)
		descend = func(node, d int) {
			depth[node] = d
			for _, p := range places[node].down {
				peer, back := g.Peer(node, p)
				if places[peer].up != back || depth[peer] >= 0 {
					t.Fatalf("%v: the link from %d to %d is no link of a tree", g, node, peer)
				}
				descend(peer, d+1)
			}
		}
		descend(root, 0)
		if !slices.Equal(depth, topology.Distances(g, root)) {
			t.Errorf("%v: the depths are %v", g, depth)
		}
	}
}

func TestMessagesAsText(t *testing.T) {
	type body struct {
		name string
		Wait time.Duration
		Next *body
		Seen map[int]bool
	}
	work := func(v any) message[any] { return message[any]{Body: v} }
	itself := make([]any, 1)
	itself[0] = itself
	for want, m := range map[string]fmt.Stringer{
		`work (no. 3) "a\nb"`: message[string]{head(kindWork, 3), "a\nb"},
		"ack":                 message[int]{Head: head(kindAck, 0)},
		"done":                message[int]{Head: head(kindDone, 0)},
		"abort":               message[int]{Head: head(kindAbort, 0)},
		"go":                  order{},
		"abort by node 2: no": order{2, cause{errors.New("no")}},
		"work nil":            work((*time.Time)(nil)),

		`work &body{name:"x" Wait:1s Next:*body Seen:map[1:true]}`: work(&body{"x", time.Second, new(body), map[int]bool{1: true}}),
		"work " + strings.Repeat("[", shownBytes) + "…":            work(itself),
	} {
		if got := m.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func throughGob[T any](t *testing.T, sent T) (got T) {
	var wire bytes.Buffer
	testenv.Check(t, gob.NewEncoder(&wire).Encode(sent))
	testenv.Check(t, gob.NewDecoder(&wire).Decode(&got))
	return got
}

func TestMessagesCrossHosts(t *testing.T) {
	for _, m := range []message[string]{{head(kindWork, 1<<40), "body"}, {Head: head(kindAck, 0)}, {}} {
		if got := throughGob(t, m); got != m {
			t.Errorf("%v became %v", m, got)
		}
	}
	for _, text := range []string{"it broke", ""} {
		o := order{3, cause{errors.New(text)}}
		if got := throughGob(t, o); got.String() != o.String() {
			t.Errorf("%v became %v", o, got)
		}
	}
}
