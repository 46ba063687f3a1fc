package natsnet

// SharesIndexes tells netsim.Serve that several processes may have one index, and that a
// packet for this member's own index reaches the others. Two sets of replicas can then
// notice each other, even if each has only one.
// It reports whether such a packet also comes back to its sender.
func (t *transport) SharesIndexes() (echoes bool) { return !t.nc.Opts.NoEcho }
