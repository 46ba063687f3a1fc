package serve

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/roster"
	"github.com/parley/parley/internal/roster/folder"
)

// A Keeper joins a roster.Member to a service's clock, folder and links. It does nothing
// until an election has joined, and only then may its other exported methods be called.
// Any goroutine may call them.
type Keeper struct {
	// Terms counts the elections that this member leads.
	Terms atomic.Int64

	service *service
	folder  *folder.Folder // nil without StateDir
	born    time.Time

	mu      sync.Mutex // held until what a step asks has been saved
	member  *roster.Member
	alarm   *time.Timer
	alarms  sync.WaitGroup // those that are going off
	stopped bool
	nagger  nagger
}

// A Record sums up what the elections of earlier lives have left on the node's disk.
type Record struct {
	Token int64         // the highest
	Lease time.Duration // the longest
}

// Join announces an election with the given lease, before it votes. The first call starts
// the roster, and calls read.
func (k *Keeper) Join(lease time.Duration, read func() Record) {
	k.mu.Lock()
	if k.member == nil {
		k.member = k.newMember(lease, read())
	}
	k.mu.Unlock()
	k.step(func(m *roster.Member, now time.Duration) roster.Output { return m.Use(now, lease) })
}

func (k *Keeper) newMember(lease time.Duration, earlier Record) *roster.Member {
	var stored roster.State
	if k.folder != nil {
		stored = k.folder.State()
	}
	if stored.ID == 0 { // only the elections know of their votes
		stored.Lease = max(stored.Lease, earlier.Lease)
	}
	return roster.New(roster.Config{
		Index: k.service.self, Size: k.service.size, Life: rand.Uint64(), Durable: k.folder != nil,
		HearsItself: k.service.hearsItself, Lease: lease, Highest: earlier.Token,
	}, stored, k.now())
}

func (k *Keeper) now() time.Duration { return time.Since(k.born) }

// Seat returns the member's place in its roster.
func (k *Keeper) Seat() roster.Seat {
	k.mu.Lock()
	defer k.mu.Unlock()
	seat := k.member.Seat(k.now())
	seat.Open = seat.Open && !k.stopped
	return seat
}

// Route returns the index to which to send an election's message for a seat. It returns
// roster.Nowhere if the message must be dropped.
func (k *Keeper) Route(from roster.Origin, token int64, seat int) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stopped {
		return roster.Nowhere
	}
	return k.member.Route(from, token, seat)
}

// Index returns the index of a seat's holder, or roster.Nowhere.
func (k *Keeper) Index(r roster.Name, seat int) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.member.Index(r, seat)
}

// Stray tells the roster of an election's message from another.
func (k *Keeper) Stray(from roster.Origin, leads bool) {
	k.step(func(m *roster.Member, now time.Duration) roster.Output { return m.Stray(now, from, leads) })
}

// Warn logs what an operator must see to. It adds the last packet that was lost lately,
// which is often the cause.
func (k *Keeper) Warn(text string, attrs ...any) {
	s := k.service
	attrs = append(attrs, "member", s.self, "members", s.size)
	if loss := s.lastLoss.Load(); loss != nil && time.Since(loss.at) < time.Minute {
		attrs = append(attrs, "last_loss", loss.err)
	}
	slog.Warn("parley: "+text, attrs...)
}

// step takes one step of the roster, if that is running.
func (k *Keeper) step(f func(*roster.Member, time.Duration) roster.Output) {
	card, warning, err := k.stepAndSave(f)
	if err != nil {
		k.service.run.FailLoudly(k.service.self, fmt.Errorf("saving the roster: %w", err))
	}
	// These reach users' observers and log handlers, so no lock is held.
	if card != nil {
		k.service.sendCard(card)
	}
	if warning != "" {
		k.Warn(warning)
	}
}

func (k *Keeper) stepAndSave(f func(*roster.Member, time.Duration) roster.Output) (card *roster.Card, warning string, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.member == nil || k.stopped {
		return nil, "", nil
	}
	now := k.now()
	out := f(k.member, now)
	if out.Save != nil && k.folder != nil {
		if err := k.folder.Save(*out.Save); err != nil {
			k.stopped = true
			return nil, "", err
		}
	}
	k.setAlarm(k.member.Wake() - k.now())
	return out.Send, k.nagger.due(now, k.member.Waiting(), k.member.Lease()), nil
}

// setAlarm and clearAlarm need the lock.
func (k *Keeper) setAlarm(d time.Duration) {
	k.clearAlarm()
	k.alarms.Add(1)
	k.alarm = time.AfterFunc(d, func() {
		defer k.alarms.Done()
		k.step((*roster.Member).Tick)
	})
}

func (k *Keeper) clearAlarm() {
	if k.alarm == nil {
		return
	}
	pending := k.alarm.Stop()
	if pending {
		k.alarms.Done()
	}
}

// stop returns when the folder is no longer used.
func (k *Keeper) stop() {
	k.mu.Lock()
	k.stopped = true
	k.clearAlarm()
	k.mu.Unlock()
	k.alarms.Wait()
}

// describe returns the roster's part of a Status, and the lease.
func (k *Keeper) describe() (voting bool, waiting string, lease time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.member == nil {
		return false, "", roster.DefaultLease
	}
	return k.member.Seat(k.now()).Open, k.member.Waiting(), k.member.Lease()
}

// A nagger decides when to log why the roster is waiting. An ordinary change takes less
// than two leases.
type nagger struct {
	why      string
	whySince time.Duration
	logged   string
	loggedAt time.Duration // or when the wait began
}

// due returns why, if it is time to log that.
func (n *nagger) due(now time.Duration, why string, lease time.Duration) string {
	if n.why == "" {
		*n = nagger{loggedAt: now}
	}
	if why != n.why {
		n.why, n.whySince = why, now
	}
	pause := max(2*lease, time.Minute)
	if n.logged == "" || why != n.logged && now >= n.whySince+lease { // and not just passing
		pause = 2 * lease
	}
	if why == "" || now < n.loggedAt+pause {
		return ""
	}
	n.logged, n.loggedAt = why, now
	return why
}
