package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
)

// A row is a result that its stop has checked, and what it cost.
type row struct {
	algorithm, graph string
	messages, bound  int64
	result           string
}

// A table prints rows, and keeps whatever went wrong.
type table struct {
	out      *tabwriter.Writer
	failures []error
}

func newTable(out io.Writer) *table {
	t := &table{out: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	fmt.Fprintln(t.out, "algorithm\tgraph\tmessages\t   bound\tresult")
	return t
}

// add takes what a stop returned.
func (t *table) add(rows []row, err error) {
	t.failures = append(t.failures, err)
	for _, r := range rows {
		fmt.Fprintf(t.out, "%s\t%s\t%8d\t%8d\t%s\n", r.algorithm, r.graph, r.messages, r.bound, r.result)
		if r.messages > r.bound {
			t.failures = append(t.failures,
				fmt.Errorf("%s on %s: %d messages pass the bound of %d", r.algorithm, r.graph, r.messages, r.bound))
		}
	}
}

// finish prints the table. It returns nil only if every stop succeeded within its bound.
func (t *table) finish() error {
	return errors.Join(append(t.failures, t.out.Flush())...)
}
