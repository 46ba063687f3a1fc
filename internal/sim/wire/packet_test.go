package wire

import (
	"encoding/hex"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
)

// stored is what testdata/v1.txt holds, one packet a line, in hex.
var stored = []struct {
	header Header
	body   any // a pointer
}{
	{Header{2, 0, 1, "count", "int"}, new(42)},
	{Header{3, 2, 0, "lease/billing", "serve.vote"}, &vote{7, true, "free"}},
	{Header{300, 299, 128, "", "*serve.vote"}, new((*vote)(nil))},
	{Header{5, 1, 4, "späť", "serve.everything"}, new(sample())},
}

// Members of every later release must read these. Never regenerate the file.
func TestStoredPacketsStillOpen(t *testing.T) {
	lines := strings.Fields(string(testenv.Must(os.ReadFile("testdata/v1.txt"))))
	if len(lines) != len(stored) {
		t.Fatalf("the file has %d packets, want %d", len(lines), len(stored))
	}
	for i, want := range stored {
		packet := testenv.Must(hex.DecodeString(lines[i]))
		h, stream, err := Parse(packet)
		if err != nil || h != want.header {
			t.Fatalf("got %v and %v, want %v", h, err, want.header)
		}
		got := reflect.New(reflect.TypeOf(want.body).Elem())
		testenv.Check(t, codecOf(got.Type().Elem()).decodeStandalone(stream, got.Elem()))
		if diff := cmp.Diff(want.body, got.Interface(), alike); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		// gob numbers its types anew in each process, so only the frame can be compared.
		if again := seal(append(h.append(nil), stream...)); !slices.Equal(again, packet) {
			t.Errorf("it is written as %x, want %x", again, packet)
		}
	}
}

func TestEveryCutAndFlippedBitIsNoticed(t *testing.T) {
	packet := testenv.Must(pack(vote{1, true, "why"}))
	for i := range packet {
		if _, _, err := Parse(packet[:i]); err == nil {
			t.Errorf("the first %d bytes passed", i)
		}
		for bit := range 8 {
			packet[i] ^= 1 << bit
			if _, _, err := Parse(packet); err == nil {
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
		kind   error
	}{
		{nil, "not Parley's", ErrGarbled},
		{[]byte("GET / HTTP/1.1"), `begins with "GET / HT"`, ErrGarbled},
		{[]byte("PRLP"), "cut or garbled", ErrGarbled},
		{[]byte("PRLP\x02"), "version 2", ErrVersion},
		{make([]byte, maxPacket+1), "the limit is 1048576", ErrTooLarge},
		{sealed("PRLP\x01\x03\x00"), "malformed", ErrGarbled},
		{sealed("PRLP\x01\x03\x00\x01\x7fname"), "malformed", ErrGarbled},
		{sealed("PRLP\x01\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x01\x00\x00"), "malformed", ErrGarbled},
		{sealed("PRLP\x01\x05\x04\x01\x00\x00"), "member 4 of a cluster of 5, and this cluster has 3", ErrClusterSize},
		{sealed("PRLP\x01\x03\x00\x02\x00\x00"), "for member 2", ErrMisaddressed},
		{sealed("PRLP\x01\x03\x01\x01\x00\x00"), "no peer", ErrMisaddressed},
		{sealed("PRLP\x01\x03\x03\x01\x00\x00"), "no peer", ErrMisaddressed},
	} {
		h, _, err := Parse(c.packet)
		if err == nil {
			err = h.CheckAddress(1, 3)
		}
		refused(t, err, c.kind, c.want)
	}
}

// Each input is also tried with a right checksum, so that it reaches the header and gob.
func FuzzPacket(f *testing.F) {
	good := testenv.Must(pack(vote{1, true, "why"}))
	f.Add(good[:len(good)-checksumSize])
	read := func(packet []byte) (vote, error) {
		_, body, err := Parse(packet)
		if err != nil {
			return vote{}, err
		}
		return Unmarshal[vote](body)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = read(data)
		_, _ = read(seal(slices.Clip(data)))
		testenv.Same(t, "the next packet", testenv.Must(read(good)), vote{1, true, "why"})
	})
}
