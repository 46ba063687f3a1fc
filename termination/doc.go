// Package termination finds out when a diffusing computation is over: one in
// which handling a message may send more, so that no node can tell by itself
// that all the work is done.
//
// [Diffuse] and [DiffuseAll] run such a computation inside a netsim process, and
// [Run] is a whole run of one. [Detector] is the bookkeeping alone, for a service
// that has a transport of its own. [Walk] visits all the keys that some seeds lead
// to, and inside a job it finishes although members die.
//
// The algorithm is that of Dijkstra and Scholten (1980). Every message is
// acknowledged once. A message that wakes an idle node makes its sender the
// node's parent, and that ack is held back until the node has no work and is owed
// no ack; any other is sent at once. So all work, running or on its way, hangs
// from the root by a chain of unpaid acks, and the root is the first to know when
// there is none.
//
// It never ends early. It costs one ack for each message and one notice for each
// node but the root, and every node knows within 2n−1 link delays of the last
// piece of work. Links may reorder and duplicate. A lost message or a crashed
// node may stall it, and the error then says who was waiting for whom.
//
// Work, acks and notices may cross a link either way, even in a directed graph.
package termination
