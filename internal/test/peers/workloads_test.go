package peers_test

// A ringNode is the logic of one node of a ring. Both libraries run the same ones.
// It returns what to send instead of calling back, to add nothing to a send's stack.
type ringNode interface {
	start() (out int, send bool)
	receive(in int) (out int, send, finished bool)
}

// A workload makes node i of a ring.
type workload func(i, size int) ringNode

func token(i, size int) ringNode { return &tokenNode{first: i == 0, laps: size} }

type tokenNode struct {
	first bool
	laps  int
}

func (n *tokenNode) start() (int, bool) { return 0, n.first }

func (n *tokenNode) receive(hops int) (out int, send, finished bool) {
	n.laps--
	return hops + 1, !n.first || n.laps > 0, n.laps == 0
}

// changRoberts has ids that descend, its worst case.
func changRoberts(i, size int) ringNode { return &electionNode{id: size - i} }

// elected is the message that ends an election; any other is an id.
const elected = -1

type electionNode struct {
	id  int
	won bool
}

func (n *electionNode) start() (int, bool) { return n.id, true }

func (n *electionNode) receive(in int) (out int, send, finished bool) {
	switch in {
	case n.id:
		n.won = true
		return elected, true, false
	case elected:
		return elected, !n.won, true
	default:
		return in, in > n.id, false
	}
}
