package sim

import (
	"fmt"
	"strings"
)

// remarked is the error of a run that no one node ended, with what the nodes
// then had to say. That is how a stuck algorithm explains its state.
type remarked struct {
	err     error
	remarks []failure
}

const shownRemarks = 20

func (e *remarked) Error() string {
	var texts []string
	said := map[string][]int{}
	for _, f := range e.remarks {
		text := f.err.Error()
		if said[text] == nil {
			texts = append(texts, text)
		}
		said[text] = append(said[text], f.node)
	}
	var b strings.Builder
	b.WriteString(e.err.Error())
	for _, text := range texts[:min(len(texts), shownRemarks)] {
		if nodes := said[text]; len(nodes) == 1 {
			fmt.Fprintf(&b, "\nnode %d: %s", nodes[0], text)
		} else {
			fmt.Fprintf(&b, "\nnode %d and %d more: %s", nodes[0], len(nodes)-1, text)
		}
	}
	if len(texts) > shownRemarks {
		fmt.Fprintf(&b, "\nand %d more errors", len(texts)-shownRemarks)
	}
	return b.String()
}

func (e *remarked) Unwrap() []error {
	errs := []error{e.err}
	for _, f := range e.remarks {
		errs = append(errs, f.err)
	}
	return errs
}
