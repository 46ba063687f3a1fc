// Package natsnet runs netsim processes on several hosts, which talk through a
// NATS server, the broker. The process code does not change.
//
// A service, whose members may stop and come back, passes a [Transport] to
// [netsim.Serve]. The rest of this comment is about runs, which need all their hosts
// from start to end, and JetStream on nats-server 2.10.14 or later. Every host calls
// [netsim.Run] with the same graph and process, and with a [Host] option that
// names its own nodes.
//
// Each message arrives once and in order, through lost connections and restarts
// of the broker, or else the run fails with an error that names the cause. A Stop
// or an error on one host ends the run on all of them, and Run returns nil only
// when the processes of every host have returned.
//
// Messages between hosts are encoded with [encoding/gob]. A type or a value that
// gob would silently change, such as a struct with an unexported field, fails the
// run. Links within a host stay channels.
//
// Virtual, MaxMessages, Node.Shared, Rounds, and the simulated faults Crash, Restart,
// Pause, Partition, Cut, Drift, Skew and Chaos give [errors.ErrUnsupported]. Stats
// and events are those of this host's nodes, and a deadlock goes undetected.
//
// The manual, docs/hosts.md, lists each kind of failure, and the permissions that an
// account needs.
package natsnet
