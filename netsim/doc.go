// Package netsim runs a distributed algorithm as real concurrent code: one
// goroutine for each node of a graph, talking over typed links.
//
// A [Process] is ordinary blocking Go. [Run] starts it on every node; it calls
// [Open] to join a conversation, and then sends and receives on the [Conn].
// The same function runs on every engine:
//
//   - Live, the default. Each link of a Conn is a pair of Go channels. A process
//     may block on anything, and the race detector sees real parallelism. It works
//     inside [testing/synctest].
//   - [Virtual]. Goroutines take turns on a virtual clock, and one seed gives one
//     trace on any machine.
//   - Every schedule: see package explore.
//   - Across hosts: see package natsnet.
//   - As one member of a long-lived service: see [Serve].
//
// # Crashes
//
// A process that may restart talks through [Listen], and keeps its state with
// [Node.Store] and [Node.Sync]. [Restart] and [Chaos] test it.
//
// # Goroutines
//
// [Node.Go] starts a further goroutine of the same node. Only goroutines started
// by Run or Go may wait in netsim. Any other, such as an HTTP handler, may only
// Send, on the live engine, while a [Node.KeepAlive] is held.
//
// # Waits
//
// A wait whose context has ended returns ctx.Err() and consumes nothing; only
// [Node.Select] still reports a queued message after a time-out. The end
// of the run, or a crash of the node, ends [Conn.Recv], [Node.Select], [Rounds.Wait],
// [Node.Sleep] and [Node.Sync] whatever their context.
package netsim
