// Package sim holds the engines behind netsim, and the seams through which
// sibling packages reach them: a [Chooser] decides what happens next, and a
// [Host] carries messages to nodes that run elsewhere.
//
// Conversations, goroutines, waits and faults are written once. The engines
// differ in where a message waits (a mailbox) and in what a parked goroutine
// does: on the live engine it blocks on a doorbell channel, and on the virtual
// one it is a coroutine that hands the turn back.
//
// Locks are taken in this order: run.planting; an End's sendMu or a barrier's
// mu; a machine's mu; run.mu. No goroutine holds the mu of two machines, and no
// observer is called under one.
package sim
