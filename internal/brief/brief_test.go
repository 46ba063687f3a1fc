package brief

import (
	"strconv"
	"strings"
	"testing"
)

func TestKeysThatReadAlikeAreOnlyCounted(t *testing.T) {
	if got := Value(map[*int]int{new(int): 1, new(int): 2}, 80); got != "map[2 entries]" {
		t.Error(got)
	}
}

func TestACutSplitsNoCharacter(t *testing.T) {
	s := strings.Repeat("a世🙂\n", 4)
	whole := strconv.Quote(s)
	for room := range len(whole) + 2 {
		got := Value(s, room)
		kept, cut := strings.CutSuffix(got, "…")
		if !strings.HasPrefix(whole, kept) || len(kept) > room || cut != (room < len(whole)) {
			t.Errorf("in %d bytes: %s", room, got)
		}
	}
}

func TestLinesKeepsOnlyLineFeedsAndTabs(t *testing.T) {
	if got, want := Lines("a\n\tb\r\x1b\xff\nand more", 18), "a\n\tb\\r\\x1b\\xff\nand…"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
