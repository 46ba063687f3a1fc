package deferral

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
)

// A twin follows the rules as the docs give them, by sorting and scanning all
// its items at every step. Every send succeeds; package transfer tests failure.
type twin struct {
	policy  func(View) time.Duration
	budget  int64
	streams int
	items   map[Slot[int]]*twinItem
	flying  []Item[int]
	gaps    map[[2]string][]time.Duration
	serial  int64
}

type twinItem struct {
	Item[int]
	Forecast
	ready, due, sent, arrived bool
	serial, ticket, charged   int64
	readyAt, since, askedAt   time.Duration
}

func (m *twin) item(s Slot[int]) *twinItem {
	if m.items[s] == nil {
		m.items[s] = &twinItem{}
	}
	m.serial++
	return m.items[s]
}

func (m *twin) sample(it *twinItem) {
	if pair := [2]string{it.From, it.To}; it.arrived && it.ticket != 0 && it.askedAt > it.readyAt {
		m.gaps[pair] = append(m.gaps[pair], it.askedAt-it.readyAt)
	}
}

// unsent sorts requested items first, then the others by the given key and rank.
func (m *twin) unsent(key func(*twinItem) time.Duration) (items []*twinItem) {
	for _, it := range m.items {
		if it.ready && !it.sent {
			items = append(items, it)
		}
	}
	slices.SortFunc(items, func(a, b *twinItem) int {
		return cmp.Or(cmp.Compare(uint64(a.ticket-1), uint64(b.ticket-1)), // no ticket wraps round to last
			cmp.Compare(key(a), key(b)), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.serial, b.serial))
	})
	return items
}

func (m *twin) held() map[string]int64 {
	held := map[string]int64{}
	for _, it := range m.items {
		if it.charged > 0 {
			held[it.To] += it.charged
		}
	}
	return held
}

func (m *twin) advance(now time.Duration) (started []Item[int]) {
	backlog := map[string]time.Duration{}
	for _, it := range m.unsent(func(it *twinItem) time.Duration { return it.Forecast.NeedBy }) {
		backlog[it.To] += it.Wire
		v := View{Age: now - it.since, Wire: it.Wire, Backlog: backlog[it.To], Until: it.Forecast.NeedBy - now, HasNeedBy: true}
		var sum float64
		for i, gap := range m.gaps[[2]string{it.From, it.To}] {
			sum += float64(gap)
			v.MeanGap = time.Duration(math.Round(sum / float64(i+1)))
		}
		it.due = it.due || (m.budget == 0 || it.Size <= m.budget) && m.policy(v) <= 0
	}

	claimed := m.held()
	for _, it := range m.unsent(func(*twinItem) time.Duration { return 0 }) {
		if it.ticket == 0 {
			if !it.due {
				continue
			}
			claimed[it.To] += it.Size
			if m.budget > 0 && claimed[it.To] > m.budget {
				continue
			}
		}
		var out, in int
		for _, f := range m.flying {
			if f.From == it.From {
				out++
			}
			if f.To == it.To {
				in++
			}
		}
		if out < m.streams && in < m.streams {
			it.sent = true
			if it.ticket == 0 {
				it.charged = it.Size
			}
			m.flying, started = append(m.flying, it.Item), append(started, it.Item)
		}
	}
	return started
}

func TestCoreAgreesWithItsNaiveTwin(t *testing.T) {
	policies := []func(View) time.Duration{
		func(View) time.Duration { return 0 },
		func(View) time.Duration { return Never },
		func(v View) time.Duration { return 3 - v.Age },
		func(v View) time.Duration { return v.MeanGap - v.Age },
		func(v View) time.Duration { return v.Until - v.Wire },
		func(v View) time.Duration { return v.Until - 2*v.Backlog },
	}
	testenv.CostlyProperty(t, func(t *rapid.T) {
		m := &twin{
			policy: rapid.SampledFrom(policies).Draw(t, "policy"), budget: rapid.Int64Range(0, 8).Draw(t, "budget"),
			streams: rapid.IntRange(1, 2).Draw(t, "streams"), items: map[Slot[int]]*twinItem{}, gaps: map[[2]string][]time.Duration{},
		}
		c := New[int](m.policy, m.budget, m.streams, 1)
		var (
			now     time.Duration
			flights []*Flight[int]
			owners  []*twinItem
		)
		name := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f"}[:rapid.SampledFrom([]int{3, 3, 6}).Draw(t, "nodes")])
		for range 200 {
			it := Item[int]{Key: rapid.IntRange(0, 9).Draw(t, "key"), From: name.Draw(t, "from"), To: name.Draw(t, "to"),
				Size: rapid.Int64Range(0, 5).Draw(t, "size"), Rank: rapid.Int64Range(-1, 2).Draw(t, "rank")}
			s, wake := it.Slot(), c.Wake()
			op := rapid.SampledFrom([]string{"offer", "deliver", "tick", "request", "forget"}).Draw(t, "op")
			switch op {
			case "offer":
				f := Forecast{NeedBy: now + time.Duration(rapid.IntRange(0, 30).Draw(t, "until")), Wire: time.Duration(it.Size), HasNeedBy: true, HasWire: true}
				x := m.item(s)
				if x.ready {
					c.Update(now, it, f)
				} else {
					c.Ready(now, it, f)
					x.serial = m.serial
				}
				if !x.ready || x.From != it.From {
					x.readyAt = now
				}
				x.Item, x.Forecast, x.ready, x.due, x.since = it, f, true, false, now
			case "request":
				x := m.item(s)
				if there := c.Request(now, s); there != x.arrived {
					t.Fatalf("Request(%v) = %v", s, there)
				}
				if x.ticket == 0 {
					x.ticket, x.askedAt, x.charged = m.serial, now, 0
					m.sample(x)
				}
			case "forget":
				c.Forget(s)
				delete(m.items, s)
			case "deliver":
				if len(flights) == 0 {
					continue
				}
				i := it.Key % len(flights)
				if c.Delivered(now, flights[i]) {
					owners[i].arrived = true
					m.sample(owners[i])
				}
				flights, owners, m.flying = slices.Delete(flights, i, i+1), slices.Delete(owners, i, i+1), slices.Delete(m.flying, i, i+1)
			case "tick":
				now++
			}

			var got []Item[int]
			if op != "tick" || now >= wake { // so a late Wake shows as a missing send
				for _, f := range c.Advance(now, nil) {
					got, flights, owners = append(got, f.Item), append(flights, f), append(owners, m.items[f.Item.Slot()])
				}
			}
			if diff := gocmp.Diff(m.advance(now), got) + gocmp.Diff(m.held(), c.Counts().Held); diff != "" {
				t.Fatalf("after %s %v at %d (-twin +core):\n%s", op, it, now, diff)
			}
		}
	})
}

// However long the queue, a call asks the policy about a bounded number of items.
func TestALongQueueCostsNoCallAPass(t *testing.T) {
	asked := 0
	c := New[int](func(View) time.Duration { asked++; return Never }, 0, 1, time.Millisecond)
	for i := range 5000 {
		asked = 0
		c.Ready(time.Duration(i)*time.Millisecond, Item[int]{Key: i, Rank: int64(-i)}, Forecast{})
		c.Advance(time.Duration(i)*time.Millisecond, nil)
		if asked > 2*reviewBatch+1 {
			t.Fatalf("item %d cost %d questions", i, asked)
		}
	}
	for n := 0; c.Wake() != Never; n++ {
		c.Advance(c.Wake(), nil)
		if n > 2*5000/reviewBatch+2 {
			t.Fatal("the review does not come to rest")
		}
	}
}

// A large item that is needed first makes the next one due, wherever in a long
// queue the review has got to.
func TestTheEarliestNeedsDoNotWaitForAPass(t *testing.T) {
	const ms = time.Millisecond
	c := New[int](func(v View) time.Duration { return v.Until - 2*v.Backlog }, 0, 2, ms)
	ready := func(now time.Duration, key int, needBy, wire time.Duration) {
		c.Ready(now, Item[int]{Key: key}, Forecast{NeedBy: needBy, Wire: wire, HasNeedBy: true, HasWire: true})
	}
	for i := range 100 * reviewBatch {
		ready(0, i, time.Minute+time.Duration(i)*time.Hour, 0)
	}
	flights := c.Advance(0, nil)
	flights = c.Advance(ms, flights)
	ready(ms, -1, 59*time.Second, 29*time.Second)
	ready(ms, -2, 59*time.Second, 29*time.Second)
	flights = c.Advance(2*ms, flights)
	if len(flights) != 2 || flights[0].Item.Key != 0 {
		t.Errorf("%d sends have started, want those of items 0 and -2", len(flights))
	}
}

func TestQueueStaysShallow(t *testing.T) {
	var depth func(*entry[int]) int
	depth = func(e *entry[int]) int {
		if e == nil {
			return 0
		}
		return 1 + max(depth(e.left), depth(e.right))
	}
	for _, stride := range []int64{1, 2, 1024} {
		var q queue[int]
		for i := range int64(1 << 13) {
			q.add(&entry[int]{}, new(int), order{serial: i * stride}, 1)
		}
		if d := depth(q.root); d > 3*13 {
			t.Errorf("serials %d apart: depth %d", stride, d)
		}
	}
}

func TestWireModel(t *testing.T) {
	for _, c := range []struct {
		name  string
		sends [][2]int64 // size, time
		want  time.Duration
	}{
		{"no send", nil, 0},
		{"empty sends", [][2]int64{{0, 6}, {0, 8}}, 7},
		{"one size", [][2]int64{{10, 30}, {10, 50}}, 400},
		{"latency and bandwidth", [][2]int64{{10, 70}, {20, 90}, {40, 130}}, 250},
		{"no negative bandwidth", [][2]int64{{10, 90}, {20, 70}}, 80},
		{"no negative latency", [][2]int64{{10, 10}, {20, 80}}, 300},
		{"a link that slowed", append(slices.Repeat([][2]int64{{10, 1}}, 500), slices.Repeat([][2]int64{{10, 5}}, 200)...), 50},
	} {
		var m wireModel
		for _, s := range c.sends {
			m.observe(s[0], time.Duration(s[1]))
		}
		if got := m.estimate(100); got != c.want {
			t.Errorf("%s: 100 bytes take %d, want %d", c.name, got, c.want)
		}
	}
}

func Example() {
	static := func(v View) time.Duration { return 5*time.Second - v.Age }
	c := New[string](static, 0, 1, time.Millisecond)
	c.Ready(0, Item[string]{Key: "x", From: "a", To: "b"}, Forecast{})
	fmt.Println(len(c.Advance(0, nil)), "flights, wake at", c.Wake())
	fmt.Println("then send", c.Advance(c.Wake(), nil)[0].Item.Key)
	// Output:
	// 0 flights, wake at 5s
	// then send x
}
