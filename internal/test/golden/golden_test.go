// Package golden holds the engine to recorded runs. Users keep seeds and schedules in
// their tests, so a difference is a broken promise. Record the runs anew, with the flag
// -update, only for a change that users gain from and that CHANGELOG.md names.
package golden

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	show   = flag.Int("show", -1, "print this run, to compare it with another commit's")
	update = flag.Bool("update", false, "record the runs anew, in testdata")
)

// So many runs are recorded as hashes, and the first few of them whole.
const recorded, sampled, hashesPerLine = 3000, 30, 10

// A randomChooser picks at random, and logs all that it is told.
type randomChooser struct {
	rand *rand.Rand
	log  func(...any)
	seed uint64
}

func (c *randomChooser) Begin(topology.Graph) (choice.Plan, error) {
	return choice.Plan{Seed: c.seed, Lossy: c.rand.IntN(3) == 0}, nil
}

func (c *randomChooser) Choose(offer []choice.Choice) (int, error) {
	words := make([]string, len(offer))
	for i, o := range offer {
		words[i] = fmt.Sprintf("%c%d/%d/%d/%d#%03x", "smgrtx"[o.Kind], o.Node, o.From, o.Port, int64(o.Due), o.ID&0xfff)
	}
	i := c.rand.IntN(len(offer))
	c.log("offer", words, "take", i)
	return i, nil
}

func (c *randomChooser) Fault(f choice.Fault) bool {
	happens := c.rand.IntN(8) == 0
	c.log("fault", int(f.Kind), f.Node, f.Seq, happens)
	return happens
}

func (c *randomChooser) Done(s choice.Step) {
	c.log("done", s.Causes, s.Void, s.Closer, s.Shared, s.Global, s.Shape&0xffff)
}

func (*randomChooser) Pick(choice.Fault) int { return 0 }
func (*randomChooser) End() error            { return nil }

// In these runs a node calls Stop and then returns an error. They must fail, and be in
// all else as recorded, which was without that error.
var failAfterStop = []int{357, 721, 1313, 1587, 1759, 2226, 2975}

// transcript returns all that can be seen of a run. Runs take turns: in virtual
// time, the same with no observer, and under a Chooser.
func transcript(run int) string {
	var b strings.Builder
	log := func(words ...any) { fmt.Fprintln(&b, words...) }
	seed := uint64(run)
	p := newProgram(seed)
	opts := append(p.weather(), netsim.Virtual(), netsim.Seed(seed))
	if run%3 == 2 {
		chooser := &randomChooser{rand.New(rand.NewPCG(seed, 3)), log, seed}
		opts = []netsim.Option{door.Option(func(c *sim.Config, _ topology.Graph) error {
			c.Reorder = run%4 == 0
			return choice.Use(c, chooser)
		})}
	}
	if run%3 != 1 {
		opts = append(opts, netsim.Observe(func(e netsim.Event) {
			if e.Kind != netsim.EventFault { // it only repeats an option
				log(e.Kind, int64(e.Time), e.Node, e.Peer, e.Conn, e.ID, e.Body)
			}
		}))
	}
	log("run", run)
	s, err := netsim.Run(context.Background(), topology.Complete(p.size), p.process(log), opts...)
	log("stats", s.Sent, s.Received, s.Dropped, s.Duplicated, s.Discarded, s.ByConn, s.Crashed, int64(s.Elapsed))
	if deadlock, ok := errors.AsType[*netsim.DeadlockError](err); ok {
		for _, w := range deadlock.Waiting {
			log("deadlock", w.Node, w.Conn, w.Child)
		}
	} else {
		first, _, _ := strings.Cut(fmt.Sprint(err), "\n")
		if slices.Contains(failAfterStop, run) {
			first = map[bool]string{true: "<nil>", false: "Stop hid the error"}[err != nil]
		}
		log("error", first)
	}
	return b.String()
}

func hash(run int) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(transcript(run))))[:8] }

func hashLine(line int) string {
	hashes := make([]string, hashesPerLine)
	for i := range hashes {
		hashes[i] = hash(line*hashesPerLine + i)
	}
	return strings.Join(hashes, " ")
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func Example() {
	first := transcript(0)
	fmt.Println(first == transcript(0), first == transcript(1))
	// Output: true false
}

func write(t *testing.T, name string, count int, entry func(int) string) {
	t.Helper()
	var b strings.Builder
	for i := range count {
		b.WriteString(entry(i) + "\n")
	}
	testenv.Check(t, os.WriteFile("testdata/"+name, []byte(b.String()), 0o644))
}

// The first runs are stored whole, so that a change shows as a diff.
func TestSampleIsUnchanged(t *testing.T) {
	t.Parallel()
	if *update {
		write(t, "sample.txt", sampled, transcript)
	}
	sample := strings.Split(strings.TrimSuffix(read(t, "sample.txt"), "\n\n"), "\n\n")
	testenv.Same(t, "recorded runs", len(sample), sampled)
	for run, want := range sample {
		if diff := cmp.Diff(want+"\n", transcript(run)); diff != "" {
			t.Errorf("run %d (-recorded +now):\n%s", run, diff)
		}
	}
}

func TestAllRunsAreUnchanged(t *testing.T) {
	t.Parallel()
	if *show >= 0 {
		fmt.Print(transcript(*show))
		return
	}
	if *update {
		write(t, "hashes.txt", recorded/hashesPerLine, hashLine)
	}
	hashes := strings.Fields(read(t, "hashes.txt"))
	testenv.Same(t, "recorded runs", len(hashes), recorded)
	var changed []int
	stride := testenv.Size(testenv.Quick(17, 1), 1) // prime to the 12 kinds of run
	for run, want := range hashes {
		if run%stride == 0 && hash(run) != want {
			changed = append(changed, run)
		}
	}
	if len(changed) > 0 {
		t.Errorf("%d runs changed, the first being %v; the flag -show prints one", len(changed), changed[:min(len(changed), 20)])
	}
}
