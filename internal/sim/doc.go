// Package sim is the core of the engine behind netsim: nodes and their lives,
// tasks, endpoints, links, waits, rounds, disks and the outcome of a run. There is
// one Send and one Recv. When things happen is up to a [Scheduler], of which the
// packages live, virtual and choice each have one, and the core never asks which.
//
// # Locks
//
//	Endpoint.sendMu  the sending side of an endpoint, for the whole of a Send
//	Barrier.mu       a synchronous conversation
//	the node's lock  its tasks, waits, inboxes and disk
//	Run.mu           the outcome and the totals
//
// They are taken in that order, with one of the first two, and one node's. Users'
// code, such as an observer or gob, never runs under a node's lock. A scheduler
// may give all nodes the same lock, and it then serves as sendMu too unless a Send
// calls users' code.
package sim
