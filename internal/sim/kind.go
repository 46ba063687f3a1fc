package sim

import (
	"fmt"
	"reflect"
)

// A conversationType is what one node opened a conversation as.
type conversationType struct {
	address uint64
	kind    kind
}

// A kind is the type of a conversation's messages, and its model.
type kind struct {
	message reflect.Type
	rounds  bool
}

// String is part of the wire format.
func (k kind) String() string {
	if k.rounds {
		return fmt.Sprintf("Rounds[%v]", k.message)
	}
	return fmt.Sprintf("Conn[%v]", k.message)
}

// declaredNames bounds what declare remembers, so that fresh names do not pile up.
const declaredNames = 1024

// declare compares a conversation with the last one opened under its name, on
// any node. That finds most clashes before a message is sent; the rest are
// found when the two endpoints meet.
func (r *Run) declare(name string, address uint64, k kind) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.types[name]
	if last.address != address {
		if len(r.types) > declaredNames {
			clear(r.types)
		}
		r.types[name] = conversationType{address, k}
	} else if last.kind != k {
		return clash(name, k.String(), last.kind.String())
	}
	return nil
}

func clash(name string, one, other string) error {
	return fmt.Errorf("conversation %q is a %s at one end and a %s at another", name, one, other)
}

// clashWith is the error for a place that holds another kind of conversation.
func clashWith(name string, k kind, found scoped) error {
	return clash(name, k.String(), found.(interface{ kind() kind }).kind().String())
}
