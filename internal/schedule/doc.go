// Package schedule writes the choices of one run as a string, and plays them back.
//
// Users keep these strings in their tests, so the format has a version, and what
// a version means never changes. That includes the order of a Chooser's offer, the
// points at which a goroutine gives up its turn, and the hashes in the check.
//
//	VERSION:CHECK:SETTINGS:STEPS
//
// CHECK is six hexadecimal digits: a hash of the size of the graph, the settings,
// and the conversations and links that the steps used. SETTINGS and STEPS are
// lists with commas between, and may be empty.
//
// # Version 1
//
// The settings and then the steps are
//
//	s7     the seed is 7, not 0
//	l      links may lose messages
//	d2.5   the 5th message of node 2 is lost
//	c2.5   node 2 crashes just after its 5th Send, Shared or Store; c2.0, before it starts
//
//	m0-1   a message from node 0 arrives at node 1
//	g1     a goroutine of node 1 runs
//	t1     a timer of node 1 fires
//	x1     node 1 crashes
//	r0     a round ends
//
// A step takes the first choice on offer that fits it; with ".2" after it, the
// third. The nodes' starts are not listed. A goroutine whose node crashes by a
// setting "c" runs on, though nothing that it sends leaves.
//
// # Version 2
//
// That goroutine runs only its deferred calls. A wait that another node cancels may
// have taken any time, so more timers can be on offer after it. There are more
// settings, and a step:
//
//	u        links may repeat messages
//	e2.5     the 5th message of node 2 arrives twice
//	r        nodes may come back
//	b2.1     node 2 comes back after its 1st crash
//	p2.1=3   3 unsynced stores survive that crash, not 0
//	n2.4=1   the 4th Choose of node 2 returns 1, not 0
//
//	b2       node 2 starts its next life
//
// A node's counts go on through all its lives. A Choose of one number is not counted.
//
// With the setting "v", the run is in virtual time, and the only other setting is
// its seed. STEPS are then the faults that strike in place of those that Chaos would
// draw, and CHECK covers them, the seed and the size of the graph. Each has its
// nodes with "+" between, and after "@" the times at which it begins and ends:
//
//	R0+2@1s-1.5s       nodes 0 and 2 are down
//	P0@1s-1.5s         node 0 is paused
//	I0@1s-1.5s         its messages to and from all others are lost
//	C0/1+2@1s-1.5s     its messages to nodes 1 and 2 are lost
//	S0/1@1s-1.5s~20ms  its messages to node 1 take 20 ms longer
//	M0@1s-1.5s~20ms    it hears all others 20 ms late, and is not heard
//
// # Version 3
//
// The run has a [sim.Audit], as it had in the search. There are more settings:
//
//	a2.5         node 2 crashes just ahead of its 5th call of Send or Store
//	o7           the nodes start in the order that follows from 7
//	w7           waits move the clocks, by the times that follow from 7
//	h120=00ab12  with "v": the hash of the run's first 120 messages and timers
//
// CHECK does not cover "h", so a schedule without it strikes with its faults in any run.
//
//	k2.5=3  the 5th message of node 2, which has "e", arrives 3 more times
//
// One "*" may stand among the steps, though not last. Those after it are a cycle, which
// could repeat for ever. The run takes them once, and ends with [choice.ErrCycle].
package schedule
