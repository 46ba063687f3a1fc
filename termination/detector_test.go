package termination

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
)

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// The root r sends to p and q. p sends across the tree to q, and q sends to s. In
// the sixth row everyone is passive, and yet a message is on its way.
func TestWorkedExampleRowByRow(t *testing.T) {
	var acks []string
	d, work := map[string]*Detector[string]{}, map[string]*Work[string]{}
	for _, name := range []string{"r", "p", "q", "s"} {
		d[name] = NewDetector(func(to string) {
			acks = append(acks, name+">"+to)
			testenv.Check(t, d[to].Acked(name))
		})
	}
	r, done, err := d["r"].Start()
	testenv.Check(t, err)
	type row struct {
		Out           [3]int // of r, p and q
		Parents, Acks string
		Active        string
		Done          bool
	}
	for i, step := range []struct {
		do   func()
		want row
	}{
		{func() { testenv.Check(t, r.Sending("p"), r.Sending("q")) }, row{[3]int{2, 0, 0}, "", "", "r", false}},
		{func() { work["p"], work["q"] = d["p"].Received("r"), d["q"].Received("r") }, row{[3]int{2, 0, 0}, "p:r q:r", "", "rpq", false}},
		{func() { testenv.Check(t, work["q"].Sending("s"), work["p"].Sending("q")) }, row{[3]int{2, 1, 1}, "p:r q:r", "", "rpq", false}},
		{func() { d["q"].Received("p").End() }, row{[3]int{2, 0, 1}, "p:r q:r", "q>p", "rpq", false}},
		{func() { work["p"].End() }, row{[3]int{1, 0, 1}, "q:r", "p>r", "rq", false}},
		{func() { r.End(); work["q"].End() }, row{[3]int{1, 0, 1}, "q:r", "", "", false}},
		{func() { work["s"] = d["s"].Received("q") }, row{[3]int{1, 0, 1}, "q:r s:q", "", "s", false}},
		{func() { // q's own ack is caught on its way
			d["q"].ack = func(to string) { acks = append(acks, "q>"+to) }
			work["s"].End()
		}, row{[3]int{1, 0, 0}, "", "s>q q>r", "", false}},
		{func() { testenv.Check(t, d["r"].Acked("q")) }, row{[3]int{0, 0, 0}, "", "", "", true}},
	} {
		acks = nil
		step.do()
		got := row{Acks: strings.Join(acks, " "), Done: closed(done)}
		var parents []string
		for j, name := range []string{"r", "p", "q", "s"} {
			b := d[name].balance()
			if j < len(got.Out) {
				got.Out[j] = b.owed.total
			}
			if b.parent != "" {
				parents = append(parents, name+":"+b.parent)
			}
			if b.working > 0 {
				got.Active += name
			}
		}
		got.Parents = strings.Join(parents, " ")
		if diff := cmp.Diff(step.want, got); diff != "" {
			t.Fatalf("row %d (-want +got):\n%s", i+1, diff)
		}
	}
}

func TestDetectorRefusesMisuse(t *testing.T) {
	d := NewDetector(func(int) { t.Error("the root sent an ack") })
	w, done, err := d.Start()
	testenv.Check(t, err, w.Sending(1))
	if _, _, err := d.Start(); err == nil {
		t.Error("a second Start succeeded")
	}
	if err := d.Acked(2); err == nil || !strings.Contains(err.Error(), "from 2") {
		t.Errorf("an ack from a stranger gave %v", err)
	}
	other, err := w.Fork()
	testenv.Check(t, err, d.Acked(1))
	if d.Acked(1) == nil {
		t.Error("a repeated ack was taken")
	}
	w.End()
	w.End()
	if _, err := w.Fork(); !errors.Is(err, ErrTaskDone) || !errors.Is(w.Sending(1), ErrTaskDone) {
		t.Error("an ended Work caused more")
	}
	if closed(done) {
		t.Fatal("done while a Fork is running")
	}
	other.End()
	if !closed(done) {
		t.Error("not done:", d)
	}
}

func TestDetectorWithNoAckFunction(t *testing.T) {
	for _, d := range []*Detector[int]{NewDetector[int](nil), {}} {
		_, _, startErr := d.Start()
		w := d.Received(1)
		d.Received(2).End()
		_, forkErr := w.Fork()
		for _, err := range []error{startErr, forkErr, w.Sending(2), d.Acked(2)} {
			if !errors.Is(err, errNoAck) {
				t.Errorf("got %v", err)
			}
		}
		w.End()
		if d.String() != errNoAck.Error() {
			t.Errorf("it says of itself: %v", d)
		}
	}
}

func TestDetectorTakesANewRoleEachTime(t *testing.T) {
	var acks []string
	d := NewDetector(func(to string) { acks = append(acks, to) })
	for _, parent := range []string{"a", "b"} {
		w, done, err := d.Start()
		testenv.Check(t, err)
		d.Received("to the root").End()
		if closed(done) {
			t.Fatal("done while the root hands out its first work")
		}
		w.End()
		if !closed(done) {
			t.Fatal("not done:", d)
		}
		w = d.Received(parent)
		if _, _, err := d.Start(); err == nil {
			t.Error("a child started a computation")
		}
		w.End()
	}
	if want := []string{"to the root", "a", "to the root", "b"}; !slices.Equal(acks, want) {
		t.Errorf("acks went to %q, want %q", acks, want)
	}
}

func TestDetectorString(t *testing.T) {
	d := NewDetector(func(int) {})
	states := []string{d.String()}
	w := d.Received(7)
	testenv.Check(t, w.Sending(10), w.Sending(9), w.Sending(3), w.Sending(3))
	states = append(states, d.String())
	for p := range 12 {
		testenv.Check(t, w.Sending(p))
	}
	w.End()
	want := []string{
		"idle",
		`child of "7", with 1 task running, owed 4 acks (2 by "3", 1 by "9", 1 by "10")`,
		`child of "7", with 0 tasks running, owed 16 acks (3 by "3", 2 by "9", 2 by "10", 1 by "0", 1 by "1", 1 by "2", 1 by "4", 1 by "5", 4 by 4 more)`,
	}
	if diff := cmp.Diff(want, append(states, d.String())); diff != "" {
		t.Error(diff)
	}
}

// Each message is a goroutine, and each ack a direct call, which would deadlock on
// a send to oneself if a lock were held.
func TestDetectorsInParallel(t *testing.T) {
	const nodes, depth = 7, 10
	var d [nodes]*Detector[int]
	for i := range d {
		d[i] = NewDetector(func(to int) {
			if err := d[to].Acked(i); err != nil {
				t.Error(err)
			}
		})
	}
	var handled [2 << depth]bool // the race detector sees an early end too
	var all sync.WaitGroup
	defer all.Wait()
	var handle func(w *Work[int], node, id int)
	handle = func(w *Work[int], node, id int) {
		defer w.End()
		for next := 2 * id; next < min(2*id+2, len(handled)); next++ {
			if err := w.Sending(next % nodes); err != nil {
				t.Error(err)
			}
			all.Go(func() { handle(d[next%nodes].Received(node), next%nodes, next) })
		}
		handled[id] = true
	}
	w, done, err := d[0].Start()
	testenv.Check(t, err)
	handle(w, 0, 1)
	<-done
	if i := slices.Index(handled[1:], false); i >= 0 {
		t.Errorf("done before message %d was handled", i+1)
	}
	if got, want := fmt.Sprint(d), fmt.Sprint(slices.Repeat([]string{"idle"}, nodes)); got != want {
		t.Errorf("at the end the detectors are %s", got)
	}
}
