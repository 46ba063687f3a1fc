package statelog

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
)

// history is what testdata/v1 holds: a compacted state, then three commits. That
// folder stands for users' disks, so it must never be written again.
var history = [][]Change{
	{{"empty", []byte{}}, {"term", []byte("1")}, {"vote", []byte("oslo")}},
	{{"term", []byte("2")}, {Key: "vote"}},
	{{"", []byte("no key")}, {"../é\x00\xff", bytes.Repeat([]byte("long"), 33)}},
	{{"zeros", make([]byte, 9)}},
}

// sample returns the file of history, and its size and state after each step.
func sample() (data []byte, sizes []int, states []contents) {
	state := contents{}
	for i, changes := range history {
		model(state, changes)
		if i == 0 {
			data = encode(state)
		} else {
			data = appendRecord(data, int64(len(data)), changes)
		}
		sizes, states = append(sizes, len(data)), append(states, maps.Clone(state))
	}
	return data, sizes, states
}

func TestStoredFolderStillOpens(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	data, _, states := sample()
	stored, err := os.ReadFile(open(t, dir, states[len(states)-1]).path)
	testenv.Check(t, err)
	if !bytes.Equal(data, stored) {
		t.Errorf("version 1 is written as\n%q, and was\n%q", data, stored)
	}
}

// refused checks that Open names a file that holds data, and leaves it as it was.
func refused(t *testing.T, dir string, data []byte, words ...string) {
	t.Helper()
	path := filepath.Join(dir, logName)
	testenv.Check(t, os.WriteFile(path, data, 0o600))
	_, _, err := Open(dir)
	testenv.WantError(t, err, append(words, path)...)
	if after, err := os.ReadFile(path); !bytes.Equal(after, data) {
		t.Fatalf("the damaged file was changed (error %v)", err)
	}
}

func TestTailCutAtEveryByte(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	data, sizes, states := sample()
	for cut := range len(data) + 1 {
		whole, _ := slices.BinarySearch(sizes, cut+1)
		if whole == 0 { // no crash can cut the compacted part
			refused(t, dir, data[:cut], "damaged")
			continue
		}
		testenv.Check(t, os.WriteFile(filepath.Join(dir, logName), data[:cut], 0o600))
		want := maps.Clone(states[whole-1])
		l := open(t, dir, want)

		// What is left of the torn record must not get in the way of the next.
		want["z"] = []byte{1}
		testenv.Check(t, l.Commit([]Change{{"z", want["z"]}}))
		testenv.Check(t, l.Close())
		testenv.Check(t, open(t, dir, want).Close())
	}
}

// After a power cut, a file may have its new size without all of its new data.
func TestTailOfZerosFromEveryByte(t *testing.T) {
	t.Parallel()
	data, sizes, states := sample()
	for step := 1; step < len(sizes); step++ {
		for from := sizes[step-1]; from <= sizes[step]-len(endMark); from++ {
			torn := slices.Clone(data[:sizes[step]])
			clear(torn[from:])
			got, size, err := decode(torn)
			if diff := cmp.Diff(states[step-1], got); diff != "" || size != sizes[step-1] || err != nil {
				t.Fatalf("zeros from byte %d: size %d, error %v (-want +got):\n%s", from, size, err, diff)
			}
		}
	}
}

func TestEveryChangedByteIsAnError(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	data, _, _ := sample()
	for i := range data {
		for flip := 1; flip < 256; flip += testenv.Quick(16, 1) {
			data[i] ^= byte(flip)
			if _, _, err := decode(data); !errors.Is(err, errDamaged) {
				t.Fatalf("byte %d xor %#x: got error %v", i, flip, err)
			}
			if flip == 1 {
				refused(t, dir, data, "damaged")
			}
			data[i] ^= byte(flip)
		}
	}
}

func TestOtherDamageIsAnError(t *testing.T) {
	t.Parallel()
	data, sizes, _ := sample()
	later := slices.Clone(data)
	later[len(magic)+3] = 2
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"a later version":    {later, "format version 2"},
		"another file":       {[]byte("some other program's log, of some length\n"), "header"},
		"a record taken out": {slices.Concat(data[:sizes[0]], data[sizes[1]:]), "damaged"},
		"a record repeated":  {slices.Concat(data, data[sizes[0]:sizes[1]]), "damaged"},
		"a record zeroed":    {slices.Concat(data[:sizes[0]], make([]byte, sizes[1]-sizes[0]), data[sizes[1]:]), "damaged"},
		"all but the header": {slices.Concat(data[:headerSize], make([]byte, len(data))), "damaged"},
	} {
		t.Run(name, func(t *testing.T) { refused(t, t.TempDir(), c.data, c.want) })
	}
}

func FuzzDecode(f *testing.F) {
	data, sizes, _ := sample()
	f.Add(data)
	f.Add(data[sizes[0]+prefixSize : sizes[1]-suffixSize])
	f.Fuzz(func(t *testing.T, data []byte) {
		// The fuzzer cannot guess checksums, so the bytes also serve as a record's changes.
		state, _, err := decode(data)
		if err != nil {
			state = (contents{})
			if apply(state, data) != nil {
				return
			}
		}
		again, _, err := decode(encode(state))
		if diff := cmp.Diff(state, again); diff != "" || err != nil {
			t.Errorf("error %v (-written +read):\n%s", err, diff)
		}
	})
}
