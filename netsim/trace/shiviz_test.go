package trace

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
)

func TestShiVizLog(t *testing.T) {
	t.Parallel()
	r := replay(
		msg(netsim.EventSend, 0, 1, 1, says("x\nnode9 {\"node9\":1}")),
		msg(netsim.EventSend, 0, 1, 2, 2),
		msg(netsim.EventRecv, 1, 0, 1, nil),
		msg(netsim.EventDiscard, 1, 0, 2, nil),
		local(netsim.EventNote, 1, 5, "</script>"),
	)
	want := `(?<host>\S*) (?<clock>{.*})\n(?<event>.*)

node0 {"node0":1}
send #1 to 1 c: x\nnode9 {"node9":1}
node0 {"node0":2}
send #2 to 1 c: 2
node1 {"node0":1,"node1":1}
recv #1 from 0 c: x\nnode9 {"node9":1}
node1 {"node0":1,"node1":2}
discard #2 from 0 c: 2
node1 {"node0":1,"node1":3}
note </script> (at 5ns)
`
	if diff := cmp.Diff(want, written(t, r.WriteShiViz)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The log is parsed by its own first line, and each clock is compared with a
// count of the events from which a chain of messages leads to that one.
func TestShiVizClocksCountThePast(t *testing.T) {
	t.Parallel()
	eachRandomTrace(t, func(t *testing.T, r *Recorder) {
		pattern, log, _ := strings.Cut(written(t, r.WriteShiViz), "\n\n")
		entries := regexp.MustCompile(pattern).FindAllStringSubmatch(log, -1)
		events := r.Events()
		if len(entries) != len(events) || len(lines(log)) != 2*len(events) {
			t.Errorf("%d entries in %d lines for %d events", len(entries), len(lines(log)), len(events))
			return
		}
		past := make([]map[int]bool, len(events))
		last, send := make(map[int]map[int]bool), make(map[uint64]map[int]bool)
		for i, e := range events {
			past[i] = map[int]bool{i: true}
			maps.Copy(past[i], last[e.Node])
			last[e.Node] = past[i]
			switch e.Kind {
			case netsim.EventSend:
				send[e.ID] = past[i]
			case netsim.EventRecv:
				maps.Copy(past[i], send[e.ID])
			}
			want := make(map[string]int)
			for j := range past[i] {
				want[fmt.Sprint("node", events[j].Node)]++
			}
			var got map[string]int
			err := json.Unmarshal([]byte(entries[i][2]), &got)
			if err != nil || !maps.Equal(got, want) || entries[i][1] != fmt.Sprint("node", e.Node) {
				t.Errorf("event %d: got %q (%v), want node %d with %v", i, entries[i][0], err, e.Node, want)
			}
		}
	})
}
