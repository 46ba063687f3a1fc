package main

import (
	"context"
	"hash/crc32"
	"maps"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

const (
	workers     = 4
	fetchesEach = 2 // at once, on each worker
)

type link struct{ From, To string }

type page struct {
	linkedFrom []string // written by handlers
	err        error    // written by the one fetch
}

// owner is the worker that fetches an address, and so the only one that needs to
// remember having seen it.
func owner(address string) int { return int(crc32.ChecksumIEEE([]byte(address)) % workers) }

// crawl returns every page that links lead to, by address.
func crawl(ctx context.Context, s *site) (map[string]*page, error) {
	first := link{To: s.start.String()}
	var shares [workers]map[string]*page
	_, err := netsim.Run(ctx, topology.Complete(workers), func(ctx context.Context, n *netsim.Node) error {
		mine := map[string]*page{} // a worker's handlers run one at a time, so it needs no lock
		shares[n.Index()] = mine

		visit := func(_ context.Context, t *termination.Task[link], l link) error {
			if p, seen := mine[l.To]; seen {
				p.linkedFrom = append(p.linkedFrom, l.From)
				return nil
			}
			p := &page{linkedFrom: []string{l.From}}
			mine[l.To] = p
			// The handler returns at once, but the crawl stays open until this has.
			return t.Go(func(ctx context.Context, t *termination.Task[link]) error {
				var found []string
				found, p.err = s.fetch(ctx, l.To) // a broken link is a finding, not a failure
				for _, to := range found {
					if err := t.SendTo(owner(to), link{l.To, to}); err != nil {
						return err
					}
				}
				return nil
			})
		}
		return termination.Diffuse(ctx, n, owner(first.To), first, visit, termination.Limit(fetchesEach))
	})
	if err != nil {
		return nil, err
	}
	pages := map[string]*page{}
	for _, share := range shares {
		maps.Copy(pages, share)
	}
	return pages, nil
}
