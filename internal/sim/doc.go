// Package sim is the core of the engine behind netsim: nodes and their lives,
// tasks, endpoints, links, waits, rounds, disks and the outcome of a run. There is
// one Send and one Recv. When things happen is up to a [Scheduler], of which the
// packages live, virtual and choice each have one, and the core never asks which.
// docs/architecture.md follows a message and a restart through the files.
//
// # Locks
//
//	Endpoint.sendMu  the sending side of an endpoint, for the whole of a Send
//	Barrier.mu       a synchronous conversation
//	inlet.mu         the decoding of what an endpoint gets from other hosts
//	the node's lock  its tasks, waits, inboxes and disk
//	Run.mu           the outcome and the totals
//
// They are taken in that order, with one of the first three, and one node's. Users'
// code, such as an observer or gob, never runs under a node's lock. A scheduler
// may give all nodes the same lock, and let it serve as sendMu too.
package sim
