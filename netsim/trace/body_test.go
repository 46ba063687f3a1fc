package trace

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

type (
	says         string
	explodes     struct{}
	phase        uint8
	ack          struct{}
	boxed[T any] struct{ Value T }
	entry        struct {
		Term  int
		phase phase
		wait  time.Duration
		Key   string
		Next  *entry
		Extra any
	}
)

func (s says) String() string   { return string(s) }
func (explodes) String() string { panic("boom\n") }
func (p phase) String() string  { return [...]string{"prepare", "commit"}[p] }

func TestDescribe(t *testing.T) {
	t.Parallel()
	ring := &entry{Term: 1}
	ring.Next, ring.Extra = ring, ring
	large := make(map[int]bool)
	for i := range 1000 {
		large[i] = true
	}
	for _, c := range []struct {
		body                 any
		text, word, typeName string
	}{
		{says("capture level=1"), "capture level=1", "capture", "says"},
		{says("vote(3)"), "vote(3)", "vote", "says"},
		{says("pre-vote: 3"), "pre-vote: 3", "pre-vote", "says"},
		{says("3 votes"), "3 votes", "", "says"},
		{says("one\ntwo\u2028\x1b[0m\xff"), `one\ntwo\u2028\x1b[0m\xff`, "one", "says"},
		{says(strings.Repeat("w", 30)), strings.Repeat("w", 30), "", "says"},
		{phase(1), "commit", "commit", "phase"},
		{errors.New("refused: full"), "refused: full", "refused", "errorString"},
		{explodes{}, `(printing explodes panicked: boom\n)`, "", "explodes"},
		{(*explodes)(nil), "nil", "", "explodes"},
		{nil, "nil", "", "nil"},
		{42, "42", "", "int"},
		{time.Second, "1s", "", "Duration"},
		{"ping 3\n", `"ping 3\n"`, "ping", "string"},
		{"", `""`, "", "string"},
		{[]byte("a\x00"), `2 bytes "a\x00"`, "", "[]byte"},
		{[]float64{1.5, 2}, "[1.5 2]", "", "[]float64"},
		{map[string]int{"b": 2, "a": 1}, `map["a":1 "b":2]`, "", "map[string]int"},
		{large, "map[1000 entries]", "", "map[int]bool"},
		{ack{}, "ack{}", "", "ack"},
		{struct{ A bool }{}, "{A:false}", "", "struct"},
		{boxed[any]{ack{}}, "boxed{Value:ack{}}", "", "boxed"},
		{boxed[chan int]{make(chan int)}, "boxed{Value:chan int}", "", "boxed"},
		{entry{2, 1, time.Second, "k", nil, nil}, `entry{Term:2 phase:commit wait:1s Key:"k" Next:nil Extra:nil}`, "", "entry"},
		{ring, `&entry{Term:1 phase:prepare wait:0s Key:"" Next:*entry Extra:*entry}`, "", "entry"},
	} {
		if got, want := describe(c.body), (description{text: c.text, word: c.word, typeName: c.typeName}); got != want {
			t.Errorf("%T: got %q, want %q", c.body, got, want)
		}
	}
}

func TestHugeAndCyclicBodiesAreCut(t *testing.T) {
	t.Parallel()
	slice, table := make([]any, 2), make(map[int]any)
	slice[0], slice[1], table[0], table[1] = slice, slice, table, table
	for _, body := range []any{
		slice, table,
		make([]struct{}, 1<<30),
		make([]byte, 1<<20),
		strings.Repeat("é", 1<<16),
		says(strings.Repeat("\n", 1<<16)),
	} {
		text := describe(body).text
		if len(text) > maxBody+len("…") || !strings.HasSuffix(text, "…") || !utf8.ValidString(text) {
			t.Errorf("%T: got %d bytes: %.300s", body, len(text), text)
		}
	}
}

func FuzzBodyIsOnePrintableLine(f *testing.F) {
	for _, s := range []string{"plain", "a\r\nb", "\u2029\u202e", "\xf0\x9f", "\ufffd", strings.Repeat("世", 70)} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, body := range []any{s, says(s), []byte(s), map[string]says{s: says(s)}} {
			d := describe(body)
			all := d.text + d.word
			if len(d.text) > maxBody+len("…") || !utf8.ValidString(all) ||
				strings.ContainsFunc(all, func(r rune) bool { return !strconv.IsGraphic(r) }) {
				t.Errorf("%T: got %q", body, d)
			}
		}
	})
}
