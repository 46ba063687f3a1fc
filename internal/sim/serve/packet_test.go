package serve

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/sim"
)

// stored is what testdata/v1.txt holds, one packet a line, in hex.
var stored = []struct {
	header header
	body   any // a pointer
}{
	{header{2, 0, 1, "count", "int"}, new(42)},
	{header{3, 2, 0, "lease/billing", "serve.vote"}, &vote{7, true, "free"}},
	{header{300, 299, 128, "", "*serve.vote"}, new((*vote)(nil))},
	{header{5, 1, 4, "späť", "serve.everything"}, new(sample())},
}

// Members of every later release must read these. Never regenerate the file.
func TestStoredPacketsStillOpen(t *testing.T) {
	lines := strings.Fields(string(must(os.ReadFile("testdata/v1.txt"))))
	if len(lines) != len(stored) {
		t.Fatalf("the file has %d packets, want %d", len(lines), len(stored))
	}
	for i, want := range stored {
		packet := must(hex.DecodeString(lines[i]))
		h, stream, err := parse(packet)
		if err != nil || h != want.header {
			t.Fatalf("got %v and %v, want %v", h, err, want.header)
		}
		got := reflect.New(reflect.TypeOf(want.body).Elem())
		must(new(decoders).decode(stream, got.Elem()))
		if diff := cmp.Diff(want.body, got.Interface(), alike); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		// gob numbers its types anew in each process, so only the frame can be compared.
		if again := must(h.packet(nil, stream)); !slices.Equal(again, packet) {
			t.Errorf("it is now written as %x, want %x", again, packet)
		}
	}
}

func TestEveryCutAndFlippedBitIsNoticed(t *testing.T) {
	packet := must(pack(vote{1, true, "why"}))
	for i := range packet {
		if _, _, err := parse(packet[:i]); err == nil {
			t.Errorf("the first %d bytes passed", i)
		}
		for bit := range 8 {
			packet[i] ^= 1 << bit
			if _, _, err := parse(packet); err == nil {
				t.Errorf("it passed with bit %d of byte %d flipped", bit, i)
			}
			packet[i] ^= 1 << bit
		}
	}
}

func TestBadPacketsAreNamed(t *testing.T) {
	sealed := func(s string) []byte { return seal([]byte(s)) }
	for _, c := range []struct {
		packet []byte
		want   string
	}{
		{nil, "not Parley's"},
		{[]byte("GET / HTTP/1.1"), `begins with "GET / HT"`},
		{[]byte("PRLP"), "cut or garbled"},
		{[]byte("PRLP\x02"), "version 2"},
		{make([]byte, maxPacket+1), "the limit is 1048576"},
		{sealed("PRLP\x01\x03\x00"), "malformed"},
		{sealed("PRLP\x01\x03\x00\x01\x7fname"), "malformed"},
		{sealed("PRLP\x01\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x01\x00\x00"), "malformed"},
		{sealed("PRLP\x01\x05\x04\x01\x00\x00"), "member 4 of a cluster of 5, and this cluster has 3"},
		{sealed("PRLP\x01\x03\x00\x02\x00\x00"), "for member 2"},
		{sealed("PRLP\x01\x03\x01\x01\x00\x00"), "no peer"},
		{sealed("PRLP\x01\x03\x03\x01\x00\x00"), "no peer"},
	} {
		h, _, err := parse(c.packet)
		if err == nil {
			err = h.checkAddress(1, 3)
		}
		mentions(t, c.want, err, c.want)
	}
}

// A counter is a node that decodes all that it is given, and counts the packets' fates.
type counter struct{ delivered, lost int }

func (c *counter) Deliver(a sim.Arrival) error {
	if a.From != 0 && a.From != 2 {
		panic(a.From)
	}
	_, err := a.Decode(reflect.ValueOf(new(vote)).Elem())
	if err == nil {
		c.delivered++
	}
	return err
}

func (c *counter) Lost(int, string, error) { c.lost++ }
func (*counter) Fail(err error)            { panic(err) }

// Each input is also tried with a right checksum, so that it reaches the header.
func FuzzPacket(f *testing.F) {
	good := must(pack(vote{1, true, "why"}))
	f.Add(good[:len(good)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		var node counter
		links := &Links{node: &node, self: 1, size: 3}
		links.take(data)
		links.take(seal(data))
		before := node.delivered
		links.take(good)
		if node.delivered != before+1 || node.delivered+node.lost != 3 {
			t.Errorf("of 3 packets, the last of them good, %d were delivered and %d reported", node.delivered, node.lost)
		}
	})
}

func seal(b []byte) []byte {
	return binary.BigEndian.AppendUint32(slices.Clip(b), crc32.Checksum(b, castagnoli))
}
