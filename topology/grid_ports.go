package topology

// A move is what a port of a [Grid] does. It goes forward by adding 1 to a digit,
// or along the arc on a Manhattan torus.
type move struct {
	dim     int
	forward bool
}

// Degree returns the number of ports at node: at most two for each side.
func (g Grid) Degree(node int) int {
	if g.full {
		return 2 * g.n
	}
	degree := 0
	for range g.moves(node) {
		degree++
	}
	return degree
}

// OutDegree returns half of Degree on a one-way torus, and otherwise Degree.
func (g Grid) OutDegree(node int) int {
	if g.o == TwoWay {
		return g.Degree(node)
	}
	return g.n
}

// Peer returns the other end of the link at port p of node.
func (g Grid) Peer(node int, p Port) (peer int, back Port) {
	m := g.moveAt(node, p)
	peer = g.step(node, m)
	if !g.sharesLink(m.dim) {
		m.forward = !m.forward
	}
	return peer, g.portOf(peer, m)
}

// sharesLink reports whether both ways round a ring are one link, and so one move forward.
func (g *Grid) sharesLink(dim int) bool { return g.o == TwoWay && !g.mesh && g.side(dim) == 2 }

// moves yields the moves that node has, in the order of its ports.
func (g *Grid) moves(node int) func(yield func(Port, move) bool) {
	return func(yield func(Port, move) bool) {
		var p Port
		for _, forward := range [...]bool{true, false} {
			rest := node
			for dim := range g.n {
				m := move{dim, forward}
				exists := forward || !g.sharesLink(dim)
				if g.mesh {
					k := g.side(dim)
					exists = forward && rest%k < k-1 || !forward && rest%k > 0
					rest /= k
				}
				if !exists {
					continue
				}
				if !yield(p, m) {
					return
				}
				p++
			}
		}
	}
}

func (g *Grid) moveAt(node int, p Port) move {
	switch {
	case !g.mesh && int(p) < g.n:
		return move{int(p), true}
	case g.full:
		return move{int(p) - g.n, false}
	}
	for q, m := range g.moves(node) {
		if q == p {
			return m
		}
	}
	panic("topology: port out of range")
}

// portOf is the inverse of moveAt.
func (g *Grid) portOf(node int, m move) Port {
	switch {
	case !g.mesh && m.forward:
		return Port(m.dim)
	case g.full:
		return Port(g.n + m.dim)
	}
	for p, other := range g.moves(node) {
		if other == m {
			return p
		}
	}
	panic("topology: node out of range")
}

// step returns the node that a move leads to.
func (g *Grid) step(node int, m move) int {
	place := 1
	for dim := range m.dim {
		place *= g.side(dim)
	}
	k := g.side(m.dim)
	digit := node / place % k
	up := m.forward
	if g.o == Manhattan && (g.digitSum(node)-digit)%2 == 1 {
		up = !up
	}
	switch {
	case up && digit == k-1:
		return node - digit*place
	case up:
		return node + place
	case digit == 0:
		return node + (k-1)*place
	default:
		return node - place
	}
}

func (g *Grid) digitSum(node int) (sum int) {
	for dim := 0; node > 0; dim++ {
		k := g.side(dim)
		sum += node % k
		node /= k
	}
	return sum
}
