package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/transfer"
)

type slot struct{ key, to string }

// A ledger follows the scheduler from outside: from the calls made to it, and
// the sends that it makes. Each version of an item has a NeedBy of its own.
type ledger struct {
	sync.Mutex
	budget  int64
	streams int

	items   map[slot]*fate
	byNeed  map[int64]*fate
	busy    map[string]int
	waiting int
	hurried bool // Shutdown was given too little time to send all that was requested
	faults  []string
}

// A fate is one item's, from its first mention to its Forget or move.
type fate struct {
	ready, asked, sending, delivered bool
	held                             int64
	fails                            int // so many more sends of it fail
}

func (l *ledger) faultf(format string, args ...any) {
	l.faults = append(l.faults, fmt.Sprintf(format, args...))
}

func (l *ledger) fate(s slot) *fate {
	if l.items[s] == nil {
		l.items[s] = &fate{}
	}
	return l.items[s]
}

func (l *ledger) held(to string) (sum int64) {
	for s, f := range l.items {
		if s.to == to {
			sum += f.held
		}
	}
	return sum
}

func (l *ledger) send(ctx context.Context, it item) error {
	l.Lock()
	defer l.Unlock()
	f, ends := l.byNeed[it.NeedBy.UnixNano()], []string{"from " + it.From, "to " + it.To}
	if f.sending || f.delivered {
		l.faultf("%v is sent twice", it)
	}
	f.sending = true
	if !f.asked {
		f.held = it.Size
	}
	if l.budget > 0 && l.held(it.To) > l.budget {
		l.faultf("%v takes the budget to %d", it, l.held(it.To))
	}
	for _, end := range ends {
		l.busy[end]++
		if l.busy[end] > l.streams {
			l.faultf("%v is one stream too many %s", it, end)
		}
	}

	l.Unlock()
	err := pause(ctx, bySize(it))
	if err != nil {
		time.Sleep(time.Duration(it.Rank) * 20 * time.Millisecond) // slow to stop, but within Shutdown's grace
	}
	l.Lock()

	for _, end := range ends {
		l.busy[end]--
	}
	f.fails--
	if err == nil && f.fails >= 0 {
		err = errLink
	}
	f.sending, f.delivered = false, err == nil
	if err != nil {
		f.held = 0
	}
	return err
}

func (l *ledger) request(ctx context.Context, s *transfer.Scheduler[string], at slot) {
	f := l.fate(at)
	f.asked, f.held = true, 0
	l.waiting++
	go func() {
		err := s.Request(ctx, at.key, at.to)
		l.Lock()
		defer l.Unlock()
		l.waiting--
		switch {
		case err == nil && f.delivered, errors.Is(err, errLink) && f.fails < 3:
		case errors.Is(err, transfer.ErrClosed) && (l.hurried || !f.ready):
		case (errors.Is(err, transfer.ErrForgotten) || errors.Is(err, transfer.ErrMoved)) && l.items[at] != f:
		case err != nil && errors.Is(err, ctx.Err()):
		default:
			l.faultf("the request for %v gave %v, with the item at %+v", at, err, *f)
		}
	}()
}

// offer is Ready, or Update if the item is ready at old.
func (l *ledger) offer(s *transfer.Scheduler[string], old slot, it item, fails int) {
	at := slot{it.Key, it.To}
	var err, want error
	update := l.items[old] != nil && l.items[old].ready
	if update {
		err = s.Update(old.to, it)
	} else {
		err = s.Ready(it)
	}
	if l.items[at] != nil && l.items[at].ready && (!update || at != old) {
		want = transfer.ErrDuplicate
	}
	if !errors.Is(err, want) {
		l.faultf("offering %v gave %v, want %v", it, err, want)
	}
	if err != nil {
		return
	}
	if update && at != old {
		delete(l.items, old)
	}
	f := l.fate(at)
	f.ready, f.fails, l.byNeed[it.NeedBy.UnixNano()] = true, fails, f
}

// close shuts the scheduler down, and accounts for every item and request.
func (l *ledger) close(s *transfer.Scheduler[string], patience time.Duration) {
	l.Lock()
	l.hurried = patience < time.Hour
	l.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	unsent, err := s.Shutdown(ctx)
	synctest.Wait()
	l.Lock()
	defer l.Unlock()
	if err != nil && !l.hurried {
		l.faultf("Shutdown did not drain: %v", err)
	}
	returned := map[slot]bool{}
	for _, it := range unsent {
		returned[slot{it.Key, it.To}] = true
	}
	for at, f := range l.items {
		if returned[at] != (f.ready && !f.delivered) {
			l.faultf("%v: returned by Shutdown: %v, with the item at %+v", at, returned[at], *f)
		}
		delete(returned, at)
		s.Forget(at.key, at.to)
	}
	if st := s.Stats(); len(returned)+l.waiting+st.Items+st.Unsent+st.Sending+len(st.Held) != 0 {
		l.faultf("left over: items %v, %d requests, %+v", returned, l.waiting, st)
	}
}

func newLedger(budget int64, streams int) *ledger {
	return &ledger{budget: budget, streams: streams, items: map[slot]*fate{}, byNeed: map[int64]*fate{}, busy: map[string]int{}}
}

func TestRandomCallsKeepEveryPromise(t *testing.T) {
	policies := []transfer.Policy{transfer.Eager(), transfer.OnDemand(), transfer.Static(2 * sec),
		transfer.Adaptive(nil), transfer.JustInTime(), transfer.Backlog()}
	key, node := rapid.SampledFrom([]string{"p", "q", "r", "s", "t"}), rapid.SampledFrom([]string{"a", "b", "c"})
	testenv.CostlyProperty(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			l := newLedger(rapid.Int64Range(0, 8).Draw(t, "budget"), rapid.IntRange(1, 3).Draw(t, "streams"))
			tries := rapid.IntRange(1, 3).Draw(t, "tries")
			s, err := transfer.New(config{
				Send: l.send, Budget: l.budget, Streams: l.streams, Policy: rapid.SampledFrom(policies).Draw(t, "policy"),
				Retry:   func(attempt int, _ error) (time.Duration, bool) { return sec, attempt < tries },
				Preempt: rapid.Bool().Draw(t, "preempt"),
			})
			if err != nil {
				t.Fatal(err)
			}
			patience := rapid.SampledFrom([]time.Duration{0, 2500 * time.Millisecond, time.Hour}).Draw(t, "patience")
			defer func() {
				l.close(s, patience)
				if len(l.faults) > 0 {
					t.Fatal(l.faults)
				}
			}()

			for i := range 100 {
				at := slot{key.Draw(t, "key"), node.Draw(t, "to")}
				op := rapid.SampledFrom([]string{"offer", "request", "wait", "forget"}).Draw(t, "op")
				it := item{Key: at.key, From: node.Draw(t, "from"), To: node.Draw(t, "new to"), Size: rapid.Int64Range(0, 5).Draw(t, "size")}
				n := rapid.IntRange(0, 3).Draw(t, "n")
				it.Rank, it.NeedBy = int64(n), time.Now().Add(time.Duration(n)*4*sec+time.Duration(i))

				l.Lock()
				switch op {
				case "offer":
					l.offer(s, at, it, n)
				case "request":
					ctx, cancel := context.WithTimeout(context.Background(), []time.Duration{transfer.Never, 0, sec, 5 * sec}[n])
					t.Cleanup(cancel)
					l.request(ctx, s, at)
				case "forget":
					s.Forget(at.key, at.to)
					delete(l.items, at)
				}
				l.Unlock()
				if op == "wait" {
					time.Sleep(time.Duration(n+1) * sec)
				}
				synctest.Wait()
			}
		})
	})
}

func TestTheLedgerCatchesBrokenLimits(t *testing.T) {
	for want, c := range map[string]config{"budget to 6": {Budget: 6, Streams: 1}, "stream too many": {Budget: 5, Streams: 2}} {
		synctest.Test(t, func(t *testing.T) {
			l := newLedger(5, 1)
			c.Send = l.send
			s, err := transfer.New(c)
			if err != nil {
				t.Fatal(err)
			}
			l.Lock()
			for i := range 3 {
				l.offer(s, slot{}, route(item{Key: fmt.Sprint(i), Size: 2, NeedBy: time.Now().Add(time.Duration(i))}), 0)
			}
			l.Unlock()
			time.Sleep(time.Minute)
			l.close(s, time.Hour)
			if !strings.Contains(fmt.Sprint(l.faults), want) {
				t.Errorf("the ledger found %q, want %q", l.faults, want)
			}
		})
	}
}

// On the real clock and with nothing in step, for the race detector.
func TestConcurrentProducersAndConsumers(t *testing.T) {
	const workers, each = 8, 200
	var arrived sync.Map
	s, err := transfer.New(config{Policy: transfer.Static(50 * time.Microsecond), Budget: 10, Streams: 2,
		Send: func(_ context.Context, it item) error { arrived.Store(slot{it.Key, it.To}, true); return nil }})
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	for w := range workers {
		to := fmt.Sprint(w)
		wg.Go(func() {
			for i := range each {
				if err := s.Ready(item{Key: fmt.Sprint(i), From: fmt.Sprint(i % 3), To: to, Size: int64(i % 12)}); err != nil {
					t.Error(err)
				}
			}
		})
		wg.Go(func() {
			for i := range each {
				err := s.Request(t.Context(), fmt.Sprint(i), to)
				if _, ok := arrived.Load(slot{fmt.Sprint(i), to}); err != nil || !ok {
					t.Errorf("item %d for %s: %v, arrived: %v", i, to, err, ok)
				}
				s.Forget(fmt.Sprint(i), to)
			}
		})
	}
	wg.Wait()
	unsent, err := s.Shutdown(t.Context())
	if st := s.Stats(); err != nil || len(unsent) != 0 || st.Sent != workers*each || st.PeakHeld > 10 || st.Items != 0 {
		t.Errorf("Shutdown gave %v, %v, with %+v", unsent, err, st)
	}
}
