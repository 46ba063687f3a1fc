package main

import (
	"math/bits"

	"github.com/parley/parley/election"
)

// An algorithm is one row of the table, with its bounds for n nodes.
type algorithm struct {
	name     string
	elect    election.Algorithm[uint64]
	complete bool // otherwise it runs on a ring
	rounds   bool
	messages func(n int) int
	time     string // in units of the longest delay, where a bound is stated
}

var algorithms = []algorithm{
	{name: "Broadcast", elect: election.Broadcast[uint64], complete: true,
		messages: func(n int) int { return (n - 1) * (3*n + 2) / 2 },
		time:     "4 delays"},
	{name: "Capture", elect: election.Capture[uint64], complete: true,
		messages: func(n int) (sum int) {
			for j := 1; j < n; j++ {
				sum += n / j
			}
			return 4*sum - (n - 1)
		},
		time: "O(n) delays"},
	{name: "ChangRoberts", elect: election.ChangRoberts[uint64],
		messages: func(n int) int { return n*(n+1)/2 + n }},
	{name: "HirschbergSinclair", elect: election.HirschbergSinclair[uint64],
		messages: func(n int) int { return max(8*n*bits.Len(uint(n-1))-2*n, 0) }},
	{name: "Peterson", elect: election.Peterson[uint64],
		messages: func(n int) int { return 2 * n * bits.Len(uint(n)) }},
	{name: "Echo", elect: election.Echo[uint64],
		messages: func(n int) int { return 2*n*n + n - 1 }},
	{name: "TimeSlice", elect: election.TimeSlice, rounds: true,
		messages: func(n int) int { return n }},
	{name: "VariableSpeeds", elect: election.VariableSpeeds, rounds: true,
		messages: func(n int) int { return 5 * n }},
}
