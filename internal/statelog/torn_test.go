package statelog

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
)

func filler(key string, size int) []Change { return []Change{{key, bytes.Repeat([]byte("x"), size)}} }

// fileOfSize returns a file of one commit, whose size is from about 200 to 16,000 bytes.
func fileOfSize(size int) []byte {
	build := func(value int) []byte { return appendRecord(encode(nil), int64(headerSize), filler("old", value)) }
	return build(size - (len(build(200)) - 200))
}

// withoutSectors clears what the write from offset put in those of its sectors whose bits are set.
func withoutSectors(data []byte, offset int, lost uint) []byte {
	data = slices.Clone(data)
	for i := offset; i < len(data); i = nextSector(i) {
		if lost&1 != 0 {
			clear(data[i:min(nextSector(i), len(data))])
		}
		lost >>= 1
	}
	return data
}

// The record begins, and ends, at each distance from a sector's edge that cuts its
// prefix or its suffix. The file has its whole size, or that of fewer sectors.
func TestEverySubsetOfTheLastWritesSectors(t *testing.T) {
	t.Parallel()
	for before := range prefixSize + 2 {
		confirmed := fileOfSize(sectorSize - before)
		offset := len(confirmed)
		for after := testenv.Quick(1, 0); after < suffixSize+2; after += testenv.Quick(3, 1) {
			const overhead = prefixSize + 6 + suffixSize
			whole := appendRecord(slices.Clone(confirmed), int64(offset), filler("new", 4*sectorSize+after-offset-overhead))
			testenv.Same(t, "edges", []int{offset, len(whole)}, []int{sectorSize - before, 4*sectorSize + after})
			for lost := range uint(1 << 5) {
				for sectors := 1; sectors <= 5; sectors++ {
					data := withoutSectors(whole, offset, lost)[:min(sectors*sectorSize, len(whole))]
					wantSize, wantKeys := offset, 1
					if bytes.Equal(data, whole) {
						wantSize, wantKeys = len(whole), 2
					}
					if state, size, err := decode(data); err != nil || size != wantSize || len(state) != wantKeys {
						t.Fatalf("bytes %d to %d, cut at %d, without sectors %05b: read %d bytes and %d keys, with the error %v",
							offset, len(whole), len(data), lost, size, len(state), err)
					}
				}
			}
		}
	}
}

func TestALogGoesOnAfterALostSector(t *testing.T) {
	t.Parallel()
	dir, confirmed := t.TempDir(), fileOfSize(300)
	want, _, err := decode(confirmed)
	data := withoutSectors(appendRecord(confirmed, 300, filler("new", 3*sectorSize)), 300, 0b101)
	testenv.Check(t, err, os.WriteFile(filepath.Join(dir, logName), data, 0o600))
	l := open(t, dir, want)
	want["next"] = []byte("x")
	testenv.Check(t, l.Commit(filler("next", 1)), l.Close())
	open(t, dir, want)
}

func TestALostSectorBeforeAnotherRecordIsDamage(t *testing.T) {
	t.Parallel()
	const offset = 300
	data := appendRecord(fileOfSize(offset), offset, filler("middle", 3*sectorSize))
	end := len(data)
	data = appendRecord(data, int64(end), filler("last", 1))
	for lost := uint(1); lost < 1<<4; lost++ {
		damaged := append(withoutSectors(data[:end], offset, lost), data[end:]...)
		if _, _, err := decode(damaged); !errors.Is(err, errDamaged) {
			t.Errorf("without sectors %04b: got the error %v", lost, err)
		}
	}
}

// The zeros with which a length begins may be all that a record has in its first sector.
func TestAChangedByteNearASectorsEdgeIsDamage(t *testing.T) {
	t.Parallel()
	for before := range prefixSize + 2 {
		offset := sectorSize - before
		data := appendRecord(fileOfSize(offset), int64(offset), filler("new", 40))
		for i := offset; i < len(data); i++ {
			data[i] ^= 0x80
			if _, _, err := decode(data); !errors.Is(err, errDamaged) {
				t.Errorf("byte %d of a record at %d: got the error %v", i-offset, offset, err)
			}
			data[i] ^= 0x80
		}
	}
}
