package door

import (
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Drain is [sim.Endpoint.Drain].
func Drain[M any](c *netsim.Conn[M], batch []netsim.Message[M], most int) []netsim.Message[M] {
	return (*sim.Inside(c)).Drain(batch, most)
}

// Plain is [sim.Endpoint.Plain].
func Plain[M any](c *netsim.Conn[M], p topology.Port) bool { return (*sim.Inside(c)).Plain(p) }
