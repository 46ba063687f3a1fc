package natsnet_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
	"github.com/parley/parley/topology"
)

// Three hosts exchange small messages without a rest, so that purges meet unread
// frames. Only a server before 2.14.7 would skip those, so the test also checks
// for what makes it: a purge that covers the whole of a consumer's filter.
func TestPurgesSpareUnreadFrames(t *testing.T) {
	t.Parallel()
	url := startBroker(t).url()
	watcher := connect(t, url)
	consumers, purges := overhear(t, watcher, "$JS.API.CONSUMER.CREATE.>"), overhear(t, watcher, "$JS.API.STREAM.PURGE.*")
	wanted := testenv.Size(6, 180) // each host purges two subjects twice a second
	c := cluster{nc: connect(t, url), hosts: 3, opts: []natsnet.Option{natsnet.LostAfter(briefSilence)}}
	_, err := c.run(t.Context(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		for {
			if err := errors.Join(greet(ctx, n), n.Sleep(ctx, time.Duration(testenv.Size(10, 0))*time.Millisecond)); err != nil {
				return err
			}
			if seen, _, err := purges.Pending(); err != nil || seen >= wanted {
				n.Stop()
				return err
			}
		}
	})
	testenv.Check(t, err)

	var filters []string
	for range c.hosts {
		var request server.CreateConsumerRequest
		testenv.Check(t, json.Unmarshal(next(t, consumers).Data, &request))
		filters = append(filters, request.Config.FilterSubjects...)
	}
	for range wanted {
		var purge server.JSApiStreamPurgeRequest
		testenv.Check(t, json.Unmarshal(next(t, purges).Data, &purge))
		for _, filter := range filters {
			if server.SubjectMatchesFilter(filter, purge.Subject) {
				t.Fatalf("the purge of %s covers the filter %s", purge.Subject, filter)
			}
		}
	}
}
