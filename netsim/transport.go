package netsim

import "context"

// A Transport carries packets between the members of a cluster, for Serve.
//
// It may lose, repeat, delay or reorder packets, but not alter them. It carries
// packets of at least 60,000 bytes. Members trust each other.
type Transport interface {
	// Members returns this member's index, from 0, and the number of members.
	Members() (self, size int)
	// Send sends a packet to another member, and does not keep it after it returns.
	// It may block until ctx ends. It has one caller at a time for each peer, and
	// its error only loses that packet.
	Send(ctx context.Context, to int, packet []byte) error
	// Recv waits for the next packet, which becomes the caller's. It has one caller
	// at a time, and its error ends Serve.
	Recv(ctx context.Context) ([]byte, error)
}
