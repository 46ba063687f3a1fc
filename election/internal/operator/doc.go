// Package operator has only tests. A simulated operator deploys the state machines of
// the lease and of the roster, carefully or recklessly, through partitions, pauses,
// losses and wrong clocks. A checker outside the protocol judges the terms.
package operator
