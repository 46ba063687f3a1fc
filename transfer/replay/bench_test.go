package replay

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/transfer"
)

// fan is one task that feeds n, which all feed one.
func fan(n int) string {
	sizes, steps := map[string]int{}, []step{}
	var parts, results []string
	for i := range n {
		part, result := fmt.Sprint("p", i), fmt.Sprint("r", i)
		sizes[part], sizes[result] = 1e6*(1+i%19), 1e6*(1+i%7)
		parts, results = append(parts, part), append(results, result)
		steps = append(steps, step{id: fmt.Sprint("w", i), in: part, out: result, seconds: 1 + i*7%10})
	}
	return document(sizes, append(steps,
		step{id: "cut", out: strings.Join(parts, " "), seconds: 1}, step{id: "join", in: strings.Join(results, " "), seconds: 1})...)
}

// sized runs a benchmark at a size and at ten times that.
func sized(b *testing.B, name string, f func(b *testing.B, times int)) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("%s/size=%dx", name, times), func(b *testing.B) { f(b, times) })
	}
}

// BenchmarkRun replays about 3,000 tasks, and ten times as many. The cluster
// has 4 nodes, except that the wide one has 400 and 4,000.
func BenchmarkRun(b *testing.B) {
	must := func(w *Workload, err error) *Workload {
		if err != nil {
			b.Fatal(err)
		}
		return w
	}
	for _, shape := range []struct {
		name string
		make func(times int) (w *Workload, nodes int)
	}{
		{"fan", func(times int) (*Workload, int) { return read(b, fan(3000*times)), 4 }},
		{"wide", func(times int) (*Workload, int) { return read(b, fan(3000*times)), 400 * times }},
		{"split", func(times int) (*Workload, int) { return must(Split(3, map[int]int{1: 15, 10: 33}[times], 1)), 4 }},
		{"pipeline", func(times int) (*Workload, int) { return must(Pipeline(4, 750*times, 1)), 4 }},
	} {
		for _, policy := range []struct {
			name string
			transfer.Policy
		}{{"Eager", transfer.Eager()}, {"Backlog", transfer.Backlog()}} {
			sized(b, shape.name+"/"+policy.name, func(b *testing.B, times int) {
				w, nodes := shape.make(times)
				asked := 0
				counting := func(v transfer.View) time.Duration { asked++; return policy.Policy(v) }
				for b.Loop() {
					asked = 0
					run(b, w, Cluster{Nodes: nodes, Bandwidth: 25e6, Latency: time.Millisecond}, Strategy{Policy: counting, Ranks: true, Budget: 100e6})
				}
				b.ReportMetric(float64(asked)/float64(len(w.tasks)), "questions/task")
			})
		}
	}
}

func BenchmarkReadWfFormat(b *testing.B) {
	sized(b, "fan", func(b *testing.B, times int) {
		text := fan(3000 * times)
		for b.Loop() {
			read(b, text)
		}
	})
}
