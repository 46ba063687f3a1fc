package transporttest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

func TestMain(m *testing.M) {
	testenv.Overlap(8)
	goleak.VerifyTestMain(m)
}

// A fake is a transport on channels, whose parts a flaw can replace.
type fake struct {
	self, size int
	inboxes    *[3]atomic.Pointer[chan []byte] // nil while down
	over       <-chan struct{}                 // releases what hangs, once the check is over
	send       func(ctx context.Context, to int, p []byte) error
	recv       func(ctx context.Context) ([]byte, error)
	stop       func()
}

func (f *fake) Members() (int, int)                              { return f.self, f.size }
func (f *fake) Send(ctx context.Context, to int, p []byte) error { return f.send(ctx, to, p) }
func (f *fake) Recv(ctx context.Context) ([]byte, error)         { return f.recv(ctx) }

var errDown = errors.New("the peer is down")

func put(ctx context.Context, inbox *chan []byte, p []byte) error {
	if inbox == nil {
		return errDown
	}
	select {
	case *inbox <- p:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A flaw changes a fake. It is also given the sound one.
type flaw func(f *fake, sound fake)

func fakes(over <-chan struct{}, change flaw) starter {
	var inboxes [3]atomic.Pointer[chan []byte]
	return func(_ *testing.T, self, size int) (netsim.Transport, func()) {
		inbox := make(chan []byte, 4)
		inboxes[self].Store(&inbox)
		f := &fake{self: self, size: size, inboxes: &inboxes, over: over, stop: func() { inboxes[self].Store(nil) }}
		f.send = func(ctx context.Context, to int, p []byte) error {
			return put(ctx, inboxes[to].Load(), bytes.Clone(p))
		}
		f.recv = func(ctx context.Context) ([]byte, error) {
			select {
			case p := <-inbox:
				return p, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		change(f, *f)
		return f, f.stop
	}
}

// try runs a check on a virtual clock, where its patience costs nothing.
func try(t *testing.T, k check, change flaw) (err error) {
	synctest.Test(t, func(t *testing.T) {
		over := make(chan struct{})
		err = k.run(t, fakes(over, change))
		close(over)
		time.Sleep(time.Hour) // lets delayed packets go
	})
	return err
}

// altering passes each packet through edit, which returns nil to lose it.
func altering(edit func([]byte) []byte) flaw {
	return func(f *fake, sound fake) {
		f.send = func(ctx context.Context, to int, p []byte) error {
			p = edit(bytes.Clone(p))
			if p == nil {
				return nil
			}
			return sound.send(ctx, to, p)
		}
	}
}

func TestWhatTheContractAllowsPasses(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]flaw{
		"perfect": func(*fake, fake) {},
		"loses, repeats and reorders": func(f *fake, sound fake) {
			var count atomic.Int64
			f.send = func(_ context.Context, to int, p []byte) error {
				for range count.Add(1) % 3 {
					p := bytes.Clone(p)
					time.AfterFunc(rand.N(resend/2), func() {
						ctx, cancel := context.WithTimeout(context.Background(), resend)
						defer cancel()
						_ = sound.send(ctx, to, p)
					})
				}
				return nil
			}
		},
		"loses what is longer than promised": altering(func(p []byte) []byte {
			if len(p) > promised {
				return nil
			}
			return p
		}),
	} {
		for _, k := range checks {
			if err := try(t, k, change); err != nil {
				t.Errorf("%s, %s: %v", name, k.name, err)
			}
		}
	}
}

var broken = []struct {
	name, check, want string
	flaw              flaw
}{
	{"counts only its peers", "alone", "Members returned (0, 0)", func(f *fake, _ fake) { f.size-- }},
	{"flips a bit", "all pairs", "altered", altering(func(p []byte) []byte { p[20] ^= 1; return p })},
	{"trims zeros", "all pairs", "arrived with", altering(func(p []byte) []byte { return bytes.TrimRight(p, "\x00") })},
	{"cuts long packets", "sizes", "65537 bytes arrived with 65536", altering(func(p []byte) []byte { return p[:min(len(p), 1<<16)] })},
	{"carries too little", "sizes", "no packet of 60000 bytes", altering(func(p []byte) []byte {
		if len(p) > 50_000 {
			return nil
		}
		return p
	})},
	{"broadcasts", "all pairs", "a packet for member", func(f *fake, sound fake) {
		f.send = func(ctx context.Context, _ int, p []byte) error {
			return errors.Join(sound.send(ctx, (f.self+1)%3, p), sound.send(ctx, (f.self+2)%3, p))
		}
	}},
	{"lacks one link", "all pairs", "from member 2 to member 1", func(f *fake, sound fake) {
		f.send = func(ctx context.Context, to int, p []byte) error {
			if f.self == 2 && to == 1 {
				return errDown
			}
			return sound.send(ctx, to, p)
		}
	}},
	{"keeps the sender's bytes", "sizes", "copy it before Send returns", func(f *fake, sound fake) {
		f.send = func(_ context.Context, to int, p []byte) error {
			time.AfterFunc(time.Millisecond, func() { _ = sound.send(context.Background(), to, p) })
			return nil
		}
	}},
	{"writes on the sender's bytes", "sizes", "Send changed", func(f *fake, sound fake) {
		f.send = func(ctx context.Context, to int, p []byte) error {
			defer slices.Reverse(p)
			return sound.send(ctx, to, p)
		}
	}},
	{"reuses its buffer", "all pairs", "return a new slice", func(f *fake, sound fake) {
		buffer := make([]byte, longest)
		f.recv = func(ctx context.Context) ([]byte, error) {
			p, err := sound.recv(ctx)
			return buffer[:copy(buffer, p)], err
		}
	}},
	{"Recv ignores its context", "alone", "a Recv whose context has ended", func(f *fake, _ fake) {
		f.recv = func(context.Context) ([]byte, error) { <-f.over; return nil, errDown }
	}},
	{"Recv hides its error", "alone", "no packet and no error", func(f *fake, sound fake) {
		f.recv = func(ctx context.Context) ([]byte, error) { p, _ := sound.recv(ctx); return p, nil }
	}},
	{"a cancelled Recv closes it", "cancelled Recv", "would end Serve", func(f *fake, sound fake) {
		var failure error
		f.recv = func(ctx context.Context) (p []byte, _ error) {
			if failure == nil {
				p, failure = sound.recv(ctx)
			}
			return p, failure
		}
	}},
	{"Recv reports a dead peer", "dead peer", "would end Serve", func(f *fake, sound fake) {
		f.recv = func(ctx context.Context) ([]byte, error) {
			if f.inboxes[2].Load() == nil {
				return nil, errDown
			}
			return sound.recv(ctx)
		}
	}},
	{"gives up on a dead peer", "dead peer", "Send returned: the peer is down", func(f *fake, sound fake) {
		var failures [3]error
		f.send = func(ctx context.Context, to int, p []byte) error {
			if failures[to] == nil {
				failures[to] = sound.send(ctx, to, p)
			}
			return failures[to]
		}
	}},
	{"Send ignores its context", "deaf peer", "a Send whose context has ended", func(f *fake, sound fake) {
		f.send = func(ctx context.Context, to int, p []byte) error {
			if sound.send(ctx, to, p) != nil {
				<-f.over
			}
			return nil
		}
	}},
	{"has one lock for all peers", "deaf peer", "held up by a Send to member 2", func(f *fake, sound fake) {
		lock := make(chan struct{}, 1)
		f.send = func(ctx context.Context, to int, p []byte) error {
			lock <- struct{}{}
			defer func() { <-lock }()
			return sound.send(ctx, to, p)
		}
	}},
	{"never reconnects", "restarted peer", "no packet", func(f *fake, _ fake) {
		peer := sync.OnceValue(f.inboxes[1-f.self].Load)
		f.send = func(ctx context.Context, _ int, p []byte) error { return put(ctx, peer(), bytes.Clone(p)) }
	}},
	{"stops without flushing", "last packet", "just before a stop", func(f *fake, sound fake) {
		var unflushed *time.Timer
		f.send = func(_ context.Context, to int, p []byte) error {
			p = bytes.Clone(p)
			unflushed = time.AfterFunc(time.Millisecond, func() { _ = sound.send(context.Background(), to, p) })
			return nil
		}
		f.stop = func() {
			if unflushed != nil {
				unflushed.Stop()
			}
		}
	}},
	{"stop hangs", "alone", "the stop of member 0", func(f *fake, _ fake) { f.stop = func() { <-f.over } }},
	{"leaves a goroutine", "leaks", "broken_test.go", func(f *fake, _ fake) { go func() { <-f.over }() }},
}

func TestBrokenTransportsFail(t *testing.T) {
	t.Parallel()
	for _, k := range checks {
		tried := false
		for _, b := range broken {
			if b.check != k.name {
				continue
			}
			tried = true
			if err := try(t, k, b.flaw); err == nil || !strings.Contains(err.Error(), b.want) {
				t.Errorf("%s: got %v, want an error with %q", b.name, err, b.want)
			}
		}
		if !tried {
			t.Errorf("no broken transport shows that %q can fail", k.name)
		}
	}
}

// A test that must fail needs a process of its own.
func TestRunFailsTheTest(t *testing.T) {
	t.Parallel()
	const child = "PARLEY_BROKEN_TRANSPORT"
	if os.Getenv(child) != "" {
		Run(t, fakes(nil, altering(func(p []byte) []byte { p[14] ^= 1; return p })))
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestRunFailsTheTest$/sizes")
	cmd.Env = append(os.Environ(), child+"=1", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if err == nil || !bytes.Contains(out, []byte("FAIL: TestRunFailsTheTest/sizes")) || !bytes.Contains(out, []byte("arrived altered")) {
		t.Errorf("the child ended with %v, and printed:\n%s", err, out)
	}
}
