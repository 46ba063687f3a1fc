// Package wire carries messages between processes. It has one codec, which is gob
// with checks on what gob would change, and two ways to frame what that writes:
//
//   - [Streams], for links that lose nothing. Each link is one gob stream, whose parts
//     travel in envelopes. A [Host] and a job use it.
//   - [Packets], for links that may lose anything. Each packet stands alone. Serve uses it.
//
// Each is a [sim.Remote], and both enter a run through [sim.Run.Receive].
// docs/internals/wire.md has the formats.
package wire
