// Package explore looks for a run of a netsim program that fails, and reduces the
// failure to a short schedule that replays it.
//
// [Exhaust] tries every order of steps, and is for small programs. [Sample] tries
// random orders. [Seeds] runs the program in virtual time under many seeds, with the
// delays and faults that the program gives its run. [Check], [CheckSample] and
// [CheckSeeds] are the same three as tests. [States] and [CheckStates] search a
// protocol that is written as machines by its states, and so can prove liveness.
//
// Nodes must touch state that they share only inside [netsim.Node.Shared]. Exhaust
// takes steps at different nodes to be independent, so state shared in any
// other way is outside its guarantee. Writing to one's own element of a slice, to
// be checked after the run, is not sharing.
//
// In every search a receiver gets its own copy of the slices, maps and plain data that a
// message leads to, and a wait may have no deadline from package context.
//
// For Exhaust and Sample, a step is one arrival or timer, and the code that it wakes,
// up to the next netsim call that waits, or to Go, Shared or Stop. Send never ends a
// step. Delays are ignored: a message may take any time, so any timer may fire before
// any arrival, and the nodes' clocks are unrelated. Faults are choices
// too, within [MaxCrashes], [MaxRestarts], [MaxDrops] and [MaxDuplicates], so these
// two searches refuse netsim's timed and random faults.
package explore
