// Package explore runs a netsim program under every schedule, or under a sample
// of them, and reduces a failure to a short schedule that replays it.
//
// Nodes must touch state that they share only inside [netsim.Node.Shared]. The
// search takes steps at different nodes to be independent, so state shared in any
// other way is outside the guarantee. Writing to one's own element of a slice, to
// be checked after the run, is not sharing.
//
// A step is one arrival or timer, and the code that it wakes, up to the next
// netsim call that waits, or to Go, Shared or Stop. Send never ends a step.
// Delays are ignored: a message may take any time, so any timer may fire before
// any arrival, and a node's clock moves only with its own timers. Crashes and lost
// messages are choices too, within [MaxCrashes] and [MaxDrops]; netsim's timed and
// random faults are refused.
package explore
