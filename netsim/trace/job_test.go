package trace

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
)

// inJob makes an event one of a job's, between two of its nodes.
func inJob(node, peer int, e netsim.Event) netsim.Event {
	e.Job, e.JobNode, e.JobPeer = `my "job"`, node, peer
	return e
}

// recordJob has node 4 of a job, on member 0, write to node 7, on member 1, which then crashes.
func recordJob() *Recorder {
	packet := msg(netsim.EventSend, 0, 1, 2, "segment")
	packet.Conn = "netsim/job/crawl"
	return replay(
		local(netsim.EventNote, 0, 0, "begins"),
		inJob(4, 7, msg(netsim.EventSend, 0, 1, 1, says("visit"))),
		packet,
		inJob(7, 4, msg(netsim.EventRecv, 1, 0, 1, nil)),
		inJob(4, -1, local(netsim.EventReturn, 0, 0, errors.New("no"))),
		local(netsim.EventCrash, 1, 0, nil),
	)
}

func TestAJobsNodesHaveLanesBesideTheirMembers(t *testing.T) {
	t.Parallel()
	d := layOut(recordJob().snapshot())
	want := []lane{
		{Node: 0, Lives: []life{{0, absent}}},
		{Node: 0, Job: `my "job"`, JobNode: 4, Lives: []life{{1, 2}}},
		{Node: 1, Lives: []life{{0, 3}}},
		{Node: 1, Job: `my "job"`, JobNode: 7, Lives: []life{{2, 3}}},
	}
	if diff := cmp.Diff(want, d.Lanes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(d.Arrows) != 1 || d.Arrows[0].From != 1 || d.Arrows[0].To != 3 || len(red(d)) > 0 {
		t.Errorf("arrows %+v, red marks %q", d.Arrows, red(d))
	}
}

func TestAJobsNodesAreNamedInTheLogs(t *testing.T) {
	t.Parallel()
	r := recordJob()
	want := []string{
		`node 0                     note    begins`,
		`my "job" node 4 on node 0  send    #1 to 7    c: visit`,
		`my "job" node 7 on node 1  recv    #1 from 4  c: visit`,
		`my "job" node 4 on node 0  return  no`,
		`node 1                     crash`,
		`The run has not ended.`,
	}
	if diff := cmp.Diff(want, lines(written(t, r.WriteText))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	const receipt = `my+%22job%22.7@node1 {"my+%22job%22.4@node0":1,"my+%22job%22.7@node1":1}`
	if got := lines(written(t, r.WriteShiViz))[6]; got != receipt {
		t.Errorf("ShiViz has %s", got)
	}
}
