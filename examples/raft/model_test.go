package main

import (
	"context"
	"errors"
	"testing"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// oneElection is the same server in a world small enough to search whole: no clients,
// no timers and no replication. Nodes 0 and 1 both stand for the first term, and node
// 2 decides between them.
func oneElection(b bug) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		check := newChecker()
		_, err := netsim.Run(ctx, topology.Complete(servers), func(ctx context.Context, n *netsim.Node) error {
			s, err := newServer(n, check, b)
			heeds := voteRequest
			if err == nil && n.Index() != voter {
				heeds, err = voteReply, s.campaign(ctx)
			}
			for err == nil && s.role != leader {
				var msg netsim.Message[message]
				msg, err = s.peers.Recv(ctx)
				if err == nil && msg.Body.Kind == heeds {
					err = s.handle(ctx, msg.From, msg.Body)
				}
			}
			return err
		}, opt)
		if _, quiet := errors.AsType[*netsim.DeadlockError](err); quiet { // those who lost wait for ever
			return nil
		}
		return err
	}
}

const voter = 2

var voterRestarts = []explore.Option{explore.MaxCrashes(1), explore.MaxRestarts(1), explore.CrashOnly(voter)}

func TestOneElectionOnEverySchedule(t *testing.T) {
	t.Parallel()
	if raceDetector && !long {
		t.Skip("too slow under the race detector")
	}
	explore.Check(t, oneElection(correct), voterRestarts...)
}

func TestExhaustFindsTheUnsyncedVote(t *testing.T) {
	t.Parallel()
	report := explore.Exhaust(t.Context(), oneElection(unsyncedVote), voterRestarts...)
	t.Log(report)
	if report.Verdict != explore.Fails || !errors.Is(report.Err, errElectionSafety) {
		t.Fatal("want two leaders")
	}
	if err := oneElection(unsyncedVote)(t.Context(), explore.Replay(report.Schedule)); !errors.Is(err, errElectionSafety) {
		t.Errorf("the replay gave %v", err)
	}
}
