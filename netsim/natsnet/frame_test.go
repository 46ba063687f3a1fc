package natsnet

import (
	"encoding/hex"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// StoredFrames returns, by name, frames that a host of version 1 sent.
func StoredFrames(t testing.TB) map[string][]byte {
	t.Helper()
	text, err := os.ReadFile("testdata/v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	frames := map[string][]byte{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); words[0] != "#" {
			frames[words[0]], err = hex.DecodeString(words[1])
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return frames
}

var sameFrame = cmp.Options{cmp.AllowUnexported(frame{}, claim{}, span{}), cmpopts.EquateEmpty()}

var meanings = map[string]frame{
	"join": {kind: kindJoin, number: 1, claim: claim{
		size: 2, graph: wire.FingerprintOf(topology.Complete(2)), seed: 7, chosen: true, lostAfter: 90 * time.Second, nodes: spans{{1, 2}},
	}},
	"beat": {kind: kindBeat, number: 2, cursor: 2, stored: []uint64{1, 0}},
	"done": {kind: kindDone, number: 3, cursor: 2, stored: []uint64{1, 0}},
	"bye":  {kind: kindBye, number: 4},
	"stop": {kind: kindStop, number: 2},
	"fail": {kind: kindFail, number: 2, lost: true, text: "the disk is on fire"},
}

func TestStoredFramesKeepTheirMeaning(t *testing.T) {
	stored := StoredFrames(t)
	for name, want := range meanings {
		want.version, want.from = 1, hostID{1, 2, 3, 4, 5, 6, 7, 8}
		got, err := decodeFrame(stored[name])
		if diff := cmp.Diff(want, got, sameFrame); err != nil || diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", name, err, diff)
		}
		if diff := cmp.Diff(stored[name], want.encode()); diff != "" {
			t.Errorf("%s is now written differently (-stored +now):\n%s", name, diff)
		}
		for size := range stored[name] {
			if _, err := decodeFrame(stored[name][:size]); err == nil {
				t.Errorf("%s was read from its first %d bytes", name, size)
			}
		}
		if _, err := decodeFrame(append(stored[name], 0)); err == nil {
			t.Errorf("%s was read with a byte left over", name)
		}
	}
}

// However an outbox cuts its messages into frames, they come out as they went in.
func TestEnvelopesSurviveBatching(t *testing.T) {
	const maxPayload = 400
	segment := func(t *rapid.T, child bool) sim.Segment {
		return sim.Segment{Name: rapid.SampledFrom([]string{"", "a", "é."}).Draw(t, "name"), Seq: rapid.Uint64Max(1).Draw(t, "seq"), Child: child}
	}
	envelope := rapid.Custom(func(t *rapid.T) wire.Envelope {
		node := rapid.IntRange(0, sim.MaxNodes-1)
		return wire.Envelope{
			Path: []sim.Segment{segment(t, true), segment(t, false)}[rapid.IntRange(0, 1).Draw(t, "skip"):],
			Type: "int", From: node.Draw(t, "from"), To: node.Draw(t, "to"), Port: topology.Port(node.Draw(t, "port")),
			Delay: time.Duration(rapid.Int64Min(0).Draw(t, "delay")), ID: rapid.Uint64().Draw(t, "id"),
			Body: rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "body"),
		}
	})
	testenv.Property(t, func(t *rapid.T) {
		l, sent := newOutbox(hostID{}, ""), rapid.SliceOf(envelope).Draw(t, "envelopes")
		var got []wire.Envelope
		publish := func(data []byte) {
			f, err := decodeFrame(data)
			if err == nil {
				err = new(wire.EnvelopeReader).Read(f.envelopes, func(p wire.Envelope) error { got = append(got, p); return nil })
			}
			l.pop()
			if err != nil || len(data) > maxPayload || f.number != l.stored.Load() {
				t.Fatalf("frame %d has %d bytes, the number %d and the error %v", l.stored.Load(), len(data), f.number, err)
			}
		}
		var onItsWay []byte
		for _, p := range sent {
			if err := l.forward(&p, frameLimit{bytes: maxPayload}, 1<<20); err != nil {
				t.Fatal(err)
			}
			if rapid.Bool().Draw(t, "the broker answers") {
				if onItsWay != nil {
					publish(onItsWay)
				}
				onItsWay = l.first()
			}
		}
		for data := l.first(); data != nil; data = l.first() {
			publish(data)
		}
		if diff := cmp.Diff(sent, got, cmpopts.EquateEmpty()); diff != "" || l.bytes != 0 {
			t.Fatalf("%d bytes are still counted (-sent +got):\n%s", l.bytes, diff)
		}
	})
}

// FuzzFrames gives two frames to a host that has joined. Whatever is read must
// mean the same when written again.
func FuzzFrames(f *testing.F) {
	stored := StoredFrames(f)
	for _, second := range stored {
		f.Add(stored["join"], second)
	}
	own := meanings["join"]
	own.version, own.claim.nodes = version, spans{{0, 1}}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		l := newLedger(own.from)
		for _, data := range [][]byte{own.encode(), first, second} {
			got, err := decodeFrame(data)
			if err != nil {
				return
			}
			if again, err := decodeFrame(got.encode()); got.version == version && (err != nil || !cmp.Equal(got, again, sameFrame)) {
				t.Fatalf("%+v came back as %+v, with the error %v", got, again, err)
			}
			if _, err := l.read(&got); err != nil {
				return
			}
			size := 0
			_ = new(wire.EnvelopeReader).Read(got.envelopes, func(p wire.Envelope) error { size += len(p.Body); return nil })
			if size > len(data) {
				t.Fatalf("%d bytes of messages came out of %d", size, len(data))
			}
		}
	})
}
