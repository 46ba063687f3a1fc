package main

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/termination"
)

const (
	fetchesEach = 2  // at once, on each replica
	maxAttempts = 10 // a page that kills its replica would kill each of its owners in turn
)

// A page is what one fetch found. A broken link is a finding, and no failure.
type page struct {
	Links  []string
	Broken string // why, if it is
}

// A crawler is all that the replicas do together. This is the file to copy.
type crawler struct {
	start        string
	every, lease time.Duration
	fetch        func(ctx context.Context, n *netsim.Node, address string) (page, []string, error)
	publish      func(pages map[string]page) error
	watch        func(election.Term)
	log          *slog.Logger
}

// join makes this replica take its share of each crawl.
func (c *crawler) join(ctx context.Context, n *netsim.Node, opts ...job.Option) *job.Job[string, map[string]page] {
	var memo termination.Memo[page] // the fetches that a second attempt need not repeat
	return job.Join(ctx, n, "crawl", nil, func(ctx context.Context, n *netsim.Node, round string) (map[string]page, error) {
		return termination.Walk(ctx, n, &memo, round, []string{c.start}, c.fetch, termination.Limit(fetchesEach))
	}, opts...)
}

// crawl publishes every page that links lead to, whichever replicas die meanwhile.
func (c *crawler) crawl(ctx context.Context, j *job.Job[string, map[string]page], round string) error {
	shares, err := j.Run(ctx, round)
	for attempts := 1; errors.Is(err, job.ErrUnavailable) && attempts < maxAttempts; attempts++ {
		c.log.Warn("trying the crawl again", "error", err)
		shares, err = j.Run(ctx, round)
	}
	if err != nil {
		return err
	}
	pages := map[string]page{}
	for _, share := range shares {
		maps.Copy(pages, share)
	}
	return c.publish(pages)
}

// process is one replica. Whichever leads calls for a crawl in each period. A new leader
// gives the period the same name, so it finishes the old one's crawl, or publishes it again.
func (c *crawler) process(ctx context.Context, n *netsim.Node) error {
	j := c.join(ctx, n)
	return election.Lead(ctx, n, "crawler", func(ctx context.Context, _ election.Term) error {
		for {
			period := n.Wall().UTC().Truncate(c.every)
			c.log.Info("crawling", "period", period)
			// To return this error would end the replica, whenever the site is down.
			if err := c.crawl(ctx, j, period.String()); err != nil && ctx.Err() == nil {
				c.log.Error("the crawl failed", "error", err)
			}
			if err := n.Sleep(ctx, period.Add(c.every).Sub(n.Wall())); err != nil {
				return err
			}
		}
	}, election.Lease(c.lease), election.Watch(c.watch))
}
