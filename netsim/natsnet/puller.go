package natsnet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A puller fetches the frames of one consumer, with JetStream's pull requests.
//
// The client's own iterator hides the server's refusal of a request. It also
// gives up when heartbeats stop, as they do behind a long frame on a slow link.
type puller struct {
	nc          *nats.Conn
	pull, probe string // the subjects of requests
	sub         *nats.Subscription
	arrived     chan *nats.Msg
	batch       int // the most frames in one request
	silence     time.Duration
	timer       *time.Timer

	window        int  // the most bytes in one request
	frames, bytes int  // what the open request may still bring
	probing       bool // the consumer has said nothing since a probe was sent
}

const (
	pullFrames = 512
	// Every acknowledgement for this host queues behind what it has pulled, so one
	// request is open at a time, for about one frame of the usual max_payload.
	pullBytes  = 1<<20 + 4<<10
	pullExpiry = 30 * time.Second
)

var (
	errIdle   = errors.New("the consumer has no frame to give")
	errSilent = errors.New("the broker does not answer")
	errGone   = errors.New("the broker answers, but this host's consumer does not")
)

// newPuller asks for two heartbeats in each stretch of the given silence.
func newPuller(nc *nats.Conn, api string, c *jetstream.ConsumerInfo, silence time.Duration) (p *puller, err error) {
	p = &puller{
		nc: nc, pull: api + "CONSUMER.MSG.NEXT." + c.Stream + "." + c.Name, probe: api + "STREAM.INFO." + c.Stream,
		arrived: make(chan *nats.Msg, 2*pullFrames), batch: pullFrames, window: pullBytes, silence: silence,
	}
	if limit := c.Config.MaxRequestBatch; limit > 0 { // the server's max_request_batch
		p.batch = min(p.batch, limit)
	}
	p.sub, err = nc.ChanSubscribe(nc.NewInbox(), p.arrived)
	if err != nil {
		return nil, err
	}
	p.timer = time.NewTimer(silence)
	return p, nil
}

// next returns the next frame. It may be called again after errIdle or errSilent.
//
// Silence may mean a lost consumer, or a slow link. To tell which, it sends a
// probe, whose answer queues behind any frame that is on its way. If that answer
// is the next thing to come, the consumer is lost.
func (p *puller) next(ctx context.Context) (*nats.Msg, error) {
	for {
		if err := p.request(); err != nil {
			return nil, err
		}
		var msg *nats.Msg
		p.timer.Reset(p.silence)
		select {
		case msg = <-p.arrived:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-p.timer.C:
			p.probing = true
			if err := p.nc.PublishRequest(p.probe, p.sub.Subject, nil); err != nil {
				return nil, err
			}
			return nil, errSilent
		}
		switch status := msg.Header.Get("Status"); {
		case msg.Reply != "" && msg.Subject != p.sub.Subject:
			p.frames, p.bytes = p.frames-1, p.bytes-msg.Size()
			p.probing, p.window = false, pullBytes
			return msg, nil
		case status != "":
			p.probing = false
			if err := p.heed(status, msg.Header.Get("Description")); err != nil {
				return nil, err
			}
		case p.probing:
			return nil, errGone
		}
	}
}

// request opens a request, unless one is open.
func (p *puller) request() error {
	if p.frames > 0 && p.bytes > 0 {
		return nil
	}
	p.frames, p.bytes = p.batch, p.window
	return p.nc.PublishRequest(p.pull, p.sub.Subject, fmt.Appendf(nil,
		`{"batch":%d,"max_bytes":%d,"expires":%d,"idle_heartbeat":%d}`, p.frames, p.bytes, pullExpiry, p.silence/2))
}

// heed acts on a status from the server.
func (p *puller) heed(status, description string) error {
	says := func(words string) bool { return strings.Contains(strings.ToLower(description), words) }
	switch {
	case status == "100": // a heartbeat
		return errIdle
	case says("exceeds maxbytes"): // the next frame does not fit in this request
		if p.frames == p.batch {
			p.window *= 2
		}
		p.frames = 0
	case status == "408": // the request has expired
		p.frames = 0
	case says("batch completed"): // which the count of frames has told already
	case says("consumer deleted"):
		return jetstream.ErrConsumerDeleted
	case status == "503":
		return nats.ErrNoResponders
	case status == "400", says("exceeded maxrequest"):
		return finalError{fmt.Errorf("the broker refuses to give frames: %s %s", status, description)}
	default: // such as a server that is shutting down
		return refusal{fmt.Errorf("the broker gives no frames: %s %s", status, description)}
	}
	return nil
}

func (p *puller) stop() {
	p.timer.Stop()
	_ = p.sub.Unsubscribe() // the connection may be closed
}
