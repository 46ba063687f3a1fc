package main

import (
	"cmp"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

type config struct {
	algorithm, order string
	n                int
	jitter           time.Duration
	seed             uint64
	virtual          bool
	progress         io.Writer // nil: show none
}

// Limits that keep a run within a few gigabytes.
const (
	maxNodes    = 200_000
	maxMessages = 30_000_000
)

func (c config) chosen() (chosen []algorithm, err error) {
	var names []string
	for _, a := range algorithms {
		names = append(names, a.name)
		if c.algorithm != "all" && !strings.EqualFold(c.algorithm, a.name) {
			continue
		}
		if a.name == "Broadcast" && c.n > 2000 {
			return nil, fmt.Errorf("-n %d: Broadcast uses every link, so its limit is 2000; choose another -algorithm", c.n)
		}
		chosen = append(chosen, a)
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-algorithm %q: want all, or one of %s", c.algorithm, strings.Join(names, ", "))
	}
	return chosen, nil
}

// ids returns 1 to n in the order asked for.
func (c config) ids() ([]uint64, error) {
	if c.n < 1 || c.n > maxNodes {
		return nil, fmt.Errorf("-n %d: want from 1 to %d nodes", c.n, maxNodes)
	}
	ids := make([]uint64, c.n)
	for i := range ids {
		ids[i] = uint64(i + 1)
	}
	switch c.order {
	case "ascending":
	case "descending":
		slices.Reverse(ids)
	case "random":
		rand.New(rand.NewPCG(c.seed, 0)).Shuffle(c.n, func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	case "bitreversed":
		slices.SortFunc(ids, func(a, b uint64) int { return cmp.Compare(bits.Reverse64(a-1), bits.Reverse64(b-1)) })
	default:
		return nil, fmt.Errorf("-order %q: want random, ascending, descending or bitreversed", c.order)
	}
	return ids, nil
}
