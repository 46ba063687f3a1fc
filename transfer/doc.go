// Package transfer decides when to send data that is ready on one node before
// its consumer on another has asked for it. Sending at once fills the receiver's
// memory; sending on request stalls it. A [Scheduler] holds each item for as
// long as a [Policy] says, keeps unrequested bytes within a budget, and calls
// your function to move them.
//
// Call [Scheduler.Forget] for every item in the end. Until then its record
// stays, and a prefetched item that nobody requests keeps its part of the
// budget for good. [Stats] shows both.
//
// Deferral mostly buys memory at the receiver, while the bytes stay at the
// sender; it is no general speed-up. [Eager] with ranks and a budget is the
// best default. Package [github.com/parley/parley/transfer/replay]
// compares policies and budgets on a workload.
//
// A Scheduler follows the real clock, even inside a netsim run in virtual time.
// There, use [github.com/parley/parley/transfer/exchange].
package transfer
