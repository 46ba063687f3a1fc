package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// The replicas' own function runs through restarts, pauses and cuts, on a site that is a map.
func TestUnderChaos(t *testing.T) {
	t.Parallel()
	const pages = 30
	site := map[string]page{"gone": {Broken: "404 Not Found"}}
	for i := range pages {
		site[fmt.Sprint(i)] = page{Links: []string{fmt.Sprint((i + 1) % pages), fmt.Sprint(i * 7 % pages), "gone"}}
	}
	fetch := func(ctx context.Context, n *netsim.Node, address string) (page, []string, error) {
		if err := n.Sleep(ctx, time.Second); err != nil {
			return page{Broken: err.Error()}, nil, nil // as site.visit has it
		}
		return site[address], site[address].Links, nil
	}
	explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
		finding := errors.New("nothing was published")
		_, err := netsim.Run(ctx, topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
			c := crawler{start: "0", every: time.Minute, lease: 2 * time.Second, fetch: fetch, watch: func(election.Term) {}, log: slog.New(slog.DiscardHandler)}
			c.publish = func(got map[string]page) error {
				finding = nil
				if diff := cmp.Diff(site, got); diff != "" {
					finding = fmt.Errorf("the pages differ (-want +got):\n%s", diff)
				}
				n.Stop()
				return nil
			}
			return c.process(ctx, n)
		}, opt, netsim.Chaos(2*time.Second, 20*time.Second), netsim.Jitter(0, 20*time.Millisecond), netsim.Drop(0.05), netsim.MaxTime(5*time.Minute))
		return errors.Join(err, finding)
	}, explore.MaxRuns(12))
}

func TestAKillChangesNothingInTheReport(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	var want, got strings.Builder
	err = errors.Join(run(t.Context(), nil, &want, io.Discard), run(t.Context(), []string{"-kill"}, &got, log))
	story, _ := os.ReadFile(log.Name())
	if diff := cmp.Diff(want.String(), got.String()); err != nil || diff != "" || !strings.Contains(string(story), "killed replica") {
		t.Errorf("the error is %v, and the reports differ by:\n%s\nafter:\n%s", err, diff, story)
	}
}

func TestAReplicaIsReadyOnceItVotes(t *testing.T) {
	t.Setenv(secretVariable, "a secret for this test alone")
	peers, err := freeAddresses(1)
	if err != nil {
		t.Fatal(err)
	}
	r := &replica{peers: peers, state: t.TempDir(), ready: "127.0.0.1:0"}
	probe := func() int {
		w := httptest.NewRecorder()
		r.probe(w, httptest.NewRequest(http.MethodGet, "/ready", nil))
		return w.Code
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	got := []int{probe(), 0}
	err = r.serve(ctx, &crawler{
		every: 10 * time.Millisecond, lease: 200 * time.Millisecond, log: slog.New(slog.DiscardHandler),
		fetch: func(context.Context, *netsim.Node, string) (page, []string, error) { return page{}, nil, nil },
		publish: func(map[string]page) error {
			if probe() == http.StatusOK { // the first crawl may end before Watch has been called
				got[1] = http.StatusOK
				cancel()
			}
			return nil
		},
	})
	got = append(got, probe())
	if diff := cmp.Diff([]int{503, 200, 503}, got); err != nil || diff != "" {
		t.Errorf("before, while and after it served (-want +got):\n%s\nwith the error %v", diff, err)
	}
}
