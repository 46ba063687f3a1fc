package wire

import (
	"crypto/sha256"

	"github.com/parley/parley/internal/field"
	"github.com/parley/parley/topology"
)

// A Fingerprint tells whether two hosts have the same graph, port for port. How
// it is computed is part of the wire format.
type Fingerprint [16]byte

// hashedPorts bounds the work, since a complete graph costs nothing to name and
// has billions of ports. Past it, an even sample is hashed. The engine still
// checks each message's link against the receiver's graph.
const hashedPorts = 1 << 24

// FingerprintOf returns the fingerprint of g.
func FingerprintOf(g topology.Graph) Fingerprint {
	var ports int64
	for node := range g.Len() {
		ports += int64(g.Degree(node))
	}
	stride := int(ports/hashedPorts) + 1
	hash := sha256.New()
	var b []byte
	for node := range g.Len() {
		degree := g.Degree(node)
		b = field.AppendInts(b[:0], degree, g.OutDegree(node))
		for p := node % stride; p < degree; p += stride {
			peer, back := g.Peer(node, topology.Port(p))
			b = field.AppendInts(b, peer, int(back))
		}
		hash.Write(b)
	}
	return Fingerprint(hash.Sum(nil))
}
