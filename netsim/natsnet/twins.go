package natsnet

// SharesIndexes tells netsim.Serve that several processes may have one index, and that a
// packet for this member's own index reaches the others. Two sets of replicas can then
// notice each other, even if each has only one.
func (*transport) SharesIndexes() {}
