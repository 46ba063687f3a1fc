package serve

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
)

const largestPacket = 1 << 20

func TestNamesTakeTurns(t *testing.T) {
	var b backlog
	for _, p := range []string{"a1", "a2", "a3", "b1", "c1", "c2"} {
		b.push(p[:1], []byte(p))
	}
	var got []string
	for _, p := b.pop(); p != nil; _, p = b.pop() {
		got = append(got, string(p))
	}
	if diff := cmp.Diff([]string{"a1", "b1", "c1", "a2", "c2", "a3"}, got); diff != "" || b.bytes != 0 || len(b.queues) != 0 {
		t.Errorf("%d bytes and %d queues are left (-want +got):\n%s", b.bytes, len(b.queues), diff)
	}
}

// Each name's packets leave in order or are reported, the oldest first, and bulk
// traffic neither displaces a small queue nor makes it wait more than a round.
func TestBacklogAgainstAModel(t *testing.T) {
	room := make([]byte, largestPacket)
	testenv.Property(t, func(t *rapid.T) {
		var b backlog
		model := map[string][]int{} // lengths
		names := rapid.IntRange(1, 20).Draw(t, "names")
		waited := 0
		for range 100 {
			name, length := "lease", rapid.IntRange(1, 200).Draw(t, "length")
			switch n := rapid.IntRange(-2, names).Draw(t, "step"); {
			case n == -2:
				name, packet := b.pop()
				if packet == nil {
					continue
				}
				if len(packet) != model[name][0] {
					t.Fatalf("%s sent %d bytes out of turn", name, len(packet))
				}
				model[name], waited = model[name][1:], waited+1
				if name == "lease" || len(model["lease"]) == 0 {
					waited = 0
				}
				if waited > names+1 {
					t.Fatalf("the lease has waited for %d packets", waited)
				}
				continue
			case n >= 0:
				name, length = fmt.Sprint(n), largestPacket-length
			}
			model[name] = append(model[name], length)
			for _, lost := range b.push(name, room[:length]) {
				model[lost.name] = model[lost.name][1:]
				if lost.name == "lease" {
					t.Fatalf("the lease lost a packet: %v", lost.why)
				}
			}
			total := 0
			for name, lengths := range model {
				sum := 0
				for _, n := range lengths {
					sum += n
				}
				total += sum
				if sum > maxQueue || total > maxQueues {
					t.Fatalf("%s holds %d bytes, of %d or more", name, sum, total)
				}
			}
		}
	})
}

func TestManyNamesAreBounded(t *testing.T) {
	var b backlog
	var lost []loss
	before := testenv.LiveHeap()
	for n := range 20_000 {
		lost = b.push(fmt.Sprint(n), make([]byte, 2048))
	}
	if grown := testenv.LiveHeap() - before; grown > maxQueues*11/10 || len(lost) == 0 {
		t.Errorf("%d queues hold %d bytes, and the last push lost %v", len(b.queues), grown, lost)
	}
	runtime.KeepAlive(&b)
}

func TestOnlyTheNewestOfAnElectionsRequestsAndRepliesWait(t *testing.T) {
	var b backlog
	for n := range 3 {
		for _, name := range []string{LeadRequests + "a", LeadReplies + "a", cardName, "plain"} {
			testenv.Same(t, "losses", len(b.push(name, fmt.Append(nil, name, n))), 0)
		}
	}
	var got []string
	for _, p := b.pop(); p != nil; _, p = b.pop() {
		got = append(got, string(p))
	}
	testenv.Same(t, "the packets", got, []string{LeadReplies + "a2", LeadRequests + "a2", cardName + "2", "plain0", "plain1", "plain2"})
}

func TestRepliesGoFirstAndStarveNothing(t *testing.T) {
	var b backlog
	b.push("plain", []byte("p"))
	b.push("plain", []byte("p"))
	for n := range 10 {
		b.push(fmt.Sprint(LeadReplies, n), []byte("r"))
	}
	var got []byte
	for _, p := b.pop(); p != nil; _, p = b.pop() {
		got = append(got, p...)
	}
	testenv.Same(t, "the order", string(got), "rrrrprrrrprr")
}
