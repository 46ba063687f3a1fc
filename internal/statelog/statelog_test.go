package statelog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
)

type contents = map[string][]byte

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open opens dir, which must hold want, until the test ends or the log is closed.
func open(t testing.TB, dir string, want contents) *Log {
	t.Helper()
	l, got, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("the stored state (-want +got):\n%s", diff)
	}
	return l
}

// model does to a map what a commit should do to the disk.
func model(state contents, changes []Change) {
	for _, c := range changes {
		state[c.Key] = c.Value
		if c.Value == nil {
			delete(state, c.Key)
		}
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got error %v, want one with %q", err, word)
		}
	}
}

func names(t *testing.T, dir string) []string {
	t.Helper()
	found, err := fs.Glob(os.DirFS(dir), "*")
	must(t, err)
	return found
}

func TestRecordsAgreeWithAMap(t *testing.T) {
	change := rapid.Custom(func(t *rapid.T) Change {
		return Change{
			Key:   rapid.OneOf(rapid.SampledFrom([]string{"", "a", "b"}), rapid.StringN(0, 200, -1)).Draw(t, "key"),
			Value: rapid.OneOf(rapid.Just[[]byte](nil), rapid.SliceOfN(rapid.Byte(), 0, 200)).Draw(t, "value"),
		}
	})
	testenv.Property(t, func(t *rapid.T) {
		want, data := contents{}, encode(nil)
		for _, changes := range rapid.SliceOf(rapid.SliceOf(change)).Draw(t, "commits") {
			model(want, changes)
			data = appendRecord(data, int64(len(data)), changes)
			if rapid.Bool().Draw(t, "compact") {
				data = encode(want)
			}
		}
		got, size, err := decode(data)
		if diff := cmp.Diff(want, got); diff != "" || size != len(data) || err != nil {
			t.Fatalf("read %d bytes of %d, with error %v (-want +got):\n%s", size, len(data), err, diff)
		}
	})
}

func TestKeysAreAnyTextAndNeverPaths(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "new", "folder")
	l, want := open(t, dir, contents{}), contents{}
	for _, key := range []string{"", "../up", "a/b", `c:\d`, "NUL", "\x00\n", "\xff", "é", "É", logName, strings.Repeat("k", 70_000)} {
		want[key] = []byte(key)
		must(t, l.Commit([]Change{{key, want[key]}}))
	}
	must(t, l.Close())
	open(t, dir, want)
	got := [][]string{names(t, root), names(t, filepath.Dir(dir)), names(t, dir)}
	if diff := cmp.Diff([][]string{{"new"}, {"folder"}, {lockName, logName}}, got); diff != "" {
		t.Errorf("the files (-want +got):\n%s", diff)
	}
}

func TestGrowthIsBounded(t *testing.T) {
	dir := t.TempDir()
	l, want := open(t, dir, contents{}), contents{}
	commit := func(changes ...Change) {
		must(t, l.Commit(changes))
		model(want, changes)
		info, err := os.Stat(l.path)
		must(t, err)
		if limit := int64(2*len(encode(want)) + slack); info.Size() > limit {
			t.Fatalf("the log has %d bytes, over the limit of %d", info.Size(), limit)
		}
	}
	commit(Change{"empty", []byte{}}, Change{"large", make([]byte, 1<<20)})
	commit(Change{Key: "large"})
	for i := range 120 {
		commit(Change{fmt.Sprint(i), bytes.Repeat([]byte{byte(i)}, 5000)}, Change{Key: fmt.Sprint(i - 3)})
		if i%10 == 0 { // sooner than a log fills, so what earlier runs wrote must count
			must(t, l.Close())
			l = open(t, dir, want)
		}
	}
}

func TestLiveDataIsNotRewritten(t *testing.T) {
	l := open(t, t.TempDir(), contents{})
	for i := range 20 {
		must(t, l.Commit([]Change{{fmt.Sprint(i), make([]byte, slack)}}))
	}
	data, err := os.ReadFile(l.path)
	must(t, err)
	if base, err := readHeader(data); base != uint64(headerSize) {
		t.Errorf("%d bytes were compacted, though none was out of date (error %v)", base, err)
	}
}

func TestUnfinishedCompactionIsDiscarded(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, contents{})
	must(t, l.Commit([]Change{{"a", []byte("1")}}))
	must(t, l.Close())
	must(t, os.WriteFile(l.nextPath(), []byte(magic), 0o600))
	open(t, dir, contents{"a": []byte("1")})
	if diff := cmp.Diff([]string{lockName, logName}, names(t, dir)); diff != "" {
		t.Errorf("the files (-want +got):\n%s", diff)
	}
}

func TestEveryCommitFailsAfterOneHas(t *testing.T) {
	stored := contents{"a": []byte("1")}
	for name, spoil := range map[string]func(*Log) (mend func()){
		"write": func(l *Log) func() {
			good := l.file
			readOnly, err := os.Open(l.path)
			must(t, err)
			l.file = readOnly
			return func() { l.file = good; must(t, readOnly.Close()) }
		},
		"compaction": func(l *Log) func() {
			must(t, os.Mkdir(l.nextPath(), 0o700))
			return func() { must(t, os.Remove(l.nextPath())) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			l := open(t, dir, contents{})
			must(t, l.Commit([]Change{{"a", stored["a"]}}))
			mend := spoil(l)
			wantError(t, l.Commit([]Change{{"b", make([]byte, 2*slack)}, {Key: "b"}}), l.path)
			mend()
			wantError(t, l.Commit([]Change{{Key: "a"}}), l.path)
			wantError(t, l.Commit(nil), l.path)
			must(t, l.Close())
			open(t, dir, stored)
		})
	}
}

func TestCompactionDoesNotHideLostCommits(t *testing.T) {
	l := open(t, t.TempDir(), contents{})
	must(t, l.Commit([]Change{{"a", []byte("1")}}))
	must(t, os.Truncate(l.path, l.size-1))
	wantError(t, l.fail(l.compact()), l.path, "damaged")
}

func TestCommitAfterClose(t *testing.T) {
	l := open(t, t.TempDir(), contents{})
	must(t, l.Close())
	if err := l.Commit([]Change{{Key: "a"}}); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v, want %v", err, fs.ErrClosed)
	}
}

func TestBadFoldersAreRefused(t *testing.T) {
	file, busy := filepath.Join(t.TempDir(), "file"), t.TempDir()
	must(t, os.WriteFile(file, nil, 0o600))
	open(t, busy, contents{})
	for dir, want := range map[string]string{"": "no name", file: file, filepath.Join(file, "below"): file, busy: errLocked.Error()} {
		_, _, err := Open(dir)
		wantError(t, err, want)
	}
}

func BenchmarkCommit(b *testing.B) {
	l := open(b, b.TempDir(), contents{})
	changes := []Change{{"key", make([]byte, 100)}}
	for b.Loop() {
		must(b, l.Commit(changes))
	}
}
