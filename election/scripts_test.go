package election_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/election/internal/lease"
	"github.com/parley/parley/netsim"
)

// In these tests node 0 calls Lead, and the test plays the other nodes, message by
// message. They reach what a storm is too unlikely to.

// Nodes of other releases use this name. Never change it.
const conversation = "election.Lead/v1/" + jobName

// Node 0 has no disk and a stopped wall clock, so it claims one token in both its lives.
// Node 1 plays a voter whose grant to the first life arrives in the second.
func TestAGrantToAnEarlierLifeElectsNobody(t *testing.T) {
	t.Parallel()
	runFor(t, 2, 5*l, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 0 {
			return election.LeadWithWall(ctx, n, func() time.Time { return epoch }, jobName, func(context.Context, election.Term) error {
				return errors.New("it leads on a grant to its earlier life")
			}, []election.Option{election.Lease(l), election.Diskless()})
		}
		conn := netsim.Listen[lease.Message](n, conversation)
		var first lease.Message
		for replays := 0; ; {
			msg, err := conn.Recv(ctx)
			switch m := msg.Body; {
			case err != nil && replays == 0:
				return errors.New("the second life did not claim the same token")
			case err != nil:
				return err
			case m.Kind == lease.Ask:
				_ = conn.SendTo(0, lease.Message{Kind: lease.Free, Term: m.Term, Sent: m.Sent})
			case m.Kind == lease.Claim && first.Kind == 0:
				first = m
			case m.Kind == lease.Claim && trueTime(n) > 2*l && m.Term.Token == first.Term.Token:
				_ = conn.SendTo(0, lease.Message{Kind: lease.Grant, Term: first.Term, Sent: first.Sent, Lease: l})
				replays++
			}
		}
	}, netsim.Restart(0, 2*l))
}

// A cue is a message for node 0, and when to send it.
type cue struct {
	at time.Duration
	lease.Message
}

// voteOnce has node 1 send the cues, and node 2 renew a rival term at the given time.
// Node 0 only votes. It must grant node 1, and so must not grant node 2.
func voteOnce(t *testing.T, cues []cue, rivalAt time.Duration, opts ...netsim.Option) {
	rival := []cue{{rivalAt, lease.Message{Kind: lease.Renew, Term: lease.Term{Node: 2, Token: 5}}}}
	runFor(t, 3, 5*l, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 0 {
			return election.Lead(ctx, n, jobName, nil, election.Lease(l))
		}
		conn := netsim.Listen[lease.Message](n, conversation)
		for _, c := range [][]cue{1: cues, 2: rival}[n.Index()] {
			if err := errors.Join(n.Sleep(ctx, c.at-n.Now()), conn.SendTo(0, c.Message)); err != nil {
				return err
			}
		}
		if _, err := conn.Recv(ctx); (err == nil) != (n.Index() == 1) {
			return fmt.Errorf("granted: %v", err == nil)
		}
		return nil
	}, opts...)
}

func TestARestartedVoterDoesNotRenewARival(t *testing.T) {
	t.Parallel()
	claim := lease.Message{Kind: lease.Claim, Term: lease.Term{Node: 1, Token: 7}}
	voteOnce(t, []cue{{2 * l, claim}}, 2*l+l/2, netsim.Restart(0, 2*l+l/4))
}

func TestALateReleaseFreesNobody(t *testing.T) {
	t.Parallel()
	claim := lease.Message{Kind: lease.Claim, Term: lease.Term{Node: 1, Token: 7}}
	release := lease.Message{Kind: lease.Release, Term: lease.Term{Node: 1, Token: 6}, Successor: lease.Nobody}
	voteOnce(t, []cue{{2 * l, claim}, {2*l + l/4, release}}, 2*l+l/2)
}
