package natsnet_test

import (
	"context"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

// playedBack runs node 0 against frames that stand for the host of node 1, and
// returns the two numbers that it hears.
func playedBack(t *testing.T, frames ...[]byte) (heard []int, err error) {
	const kindAt, idAt, kindJoin, kindData = 5, 6, 1, 2
	nc := fresh(t)
	joins := overhear(t, nc, "parley.job.all.join")
	result := background(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
		return n.Go(ctx, "job", func(ctx context.Context, n *netsim.Node) error {
			for c := netsim.Open[int](n, "count"); len(heard) < 2; {
				msg, err := c.Recv(ctx)
				if err != nil {
					return err
				}
				heard = append(heard, msg.Body)
			}
			return nil
		})(ctx)
	}, natsnet.Host(nc, "job", []int{0}))

	id := hex.EncodeToString(next(t, joins).Data[idAt:][:8])
	said := overhear(t, nc, "parley.job.all."+id)
	for _, f := range frames {
		if f == nil { // the live host must be done first
			next(t, said)
			continue
		}
		subject := map[byte]string{kindJoin: "all.join", kindData: "to." + id}[f[kindAt]]
		if subject == "" {
			subject = "all.0102030405060708"
		}
		testenv.Check(t, nc.Publish("parley.job."+subject, f))
	}
	err = result()
	return heard, err
}

func TestHostOfVersion1(t *testing.T) {
	t.Parallel()
	f := natsnet.StoredFrames(t)
	heard, err := playedBack(t, f["join"], f["join"], f["data"], f["data"], f["beat"], nil, f["done"], f["bye"])
	testenv.Check(t, err)
	if diff := cmp.Diff([]int{1, 300}, heard); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	_, err = playedBack(t, f["join"], f["stop"], nil, edited(f["done"], -2, 0), f["bye"])
	testenv.Check(t, err)
	_, err = playedBack(t, f["join"], f["fail"])
	is(t, err, natsnet.ErrHostLost)
	mentions(t, err, "the host of node 1 failed: the disk is on fire")
}

// edited returns a frame with one byte changed. A negative place counts from the end.
func edited(frame []byte, place int, value byte) []byte {
	frame = slices.Clone(frame)
	frame[(place+len(frame))%len(frame)] = value
	return frame
}

func TestBadFramesFailTheRun(t *testing.T) {
	t.Parallel()
	const versionAt, kindAt, numberEndsAt = 4, 5, 21
	f := natsnet.StoredFrames(t)
	for want, frames := range map[string][][]byte{
		"speaks version 2":       {edited(f["join"], versionAt, 2)},
		"has lost frame 1 from":  {f["join"], edited(f["data"], numberEndsAt, 2)},
		"has lost frame 2 from":  {f["join"], f["done"]},
		"rolled back or trimmed": {f["join"], f["beat"]}, // which counts a data frame
		"kind, 9, is unknown":    {f["join"], edited(f["stop"], kindAt, 9)},
		"out of place":           {f["join"], edited(f["bye"], numberEndsAt, 2)},
		"cut short":              {f["join"], f["data"][:len(f["data"])-1]},
		"cannot be decoded":      {f["join"], edited(f["data"], -1, 0x7f)},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := playedBack(t, frames...)
			mentions(t, err, want)
		})
	}
}
