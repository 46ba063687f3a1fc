package trace

// A diagram is a trace laid out on a grid of lanes and rows. The page's script
// reads it as JSON, and decides only on pixels.
type diagram struct {
	Title    string    `json:"title,omitzero"`
	Replay   string    `json:"replay,omitzero"`
	Outcomes []outcome `json:"outcomes,omitzero"` // one for each run

	Events int      `json:"events"`
	Rows   int      `json:"rows"`
	Times  []string `json:"times,omitzero"` // when each row begins, if the nodes share a clock
	Lanes  []lane   `json:"lanes,omitzero"`
	Kinds  []kind   `json:"kinds,omitzero"`
	Points []point  `json:"points,omitzero"` // in causal order
	Arrows []arrow  `json:"arrows,omitzero"`
	Bands  []band   `json:"bands,omitzero"`
	Cycles []band   `json:"cycles,omitzero"` // of livelocks, across all lanes
	Rules  []rule   `json:"rules,omitzero"`  // from the top down
}

// absent stands for a point or a row that the trace does not have.
const absent = -1

// A lane is the line of one node, or of a job's node that runs on it.
type lane struct {
	Node    int    `json:"node"`
	Name    string `json:"name,omitzero"`
	Job     string `json:"job,omitzero"`
	JobNode int    `json:"jobNode"`
	Lives   []life `json:"lives,omitzero"`
	Unseen  bool   `json:"unseen,omitzero"` // none of its own events was recorded
}

// A life is the rows from a node's start, or restart, to its crash or return.
type life struct {
	Top    int `json:"top"`
	Bottom int `json:"bottom"` // absent if it goes on
}

// A point is a mark on a lane: an event, or the node's part in the outcome. Drops
// and copies happen on a link, so they have none.
type point struct {
	Kind  string `json:"kind"` // of an event, or one of the kinds in blame.go
	Lane  int    `json:"lane"`
	Row   int    `json:"row"`
	Time  string `json:"time,omitzero"`
	Round int64  `json:"round,omitzero,string"`
	Text  string `json:"text,omitzero"`  // of what concerns no message
	Lines string `json:"lines,omitzero"` // all of that text, if there is more to it
	Fault string `json:"fault,omitzero"` // the kind of fault, for the legend
	Bad   bool   `json:"bad,omitzero"`   // it is why the run failed

	Run     int  `json:"run,omitzero"`     // the index of its outcome
	Late    bool `json:"late,omitzero"`    // it follows the end of its run
	Repeats bool `json:"repeats,omitzero"` // it is in a cycle
}

// An arrow is the way of a message, or of its copy.
type arrow struct {
	ID       uint64 `json:"id,string"`
	Kind     int    `json:"kind"`
	Conn     string `json:"conn"`
	Text     string `json:"text"`
	From     int    `json:"from"`              // a lane
	To       int    `json:"to"`                // a lane
	Tail     int    `json:"tail"`              // the point of its send; absent if that was on another host
	Head     int    `json:"head"`              // the point of its arrival, or absent
	Fate     string `json:"fate,omitzero"`     // recv, discard or drop; empty if none was recorded
	Copy     bool   `json:"copy,omitzero"`     // another had its fate first
	Copied   bool   `json:"copied,omitzero"`   // the link made a copy of it
	LinkTime string `json:"linkTime,omitzero"` // when the link dropped or copied it
}

// A band is a fault that lasts, on the lanes of the nodes that it strikes, or a cycle.
type band struct {
	Point  int   `json:"point"` // where it begins
	Lanes  []int `json:"lanes,omitzero"`
	Bottom int   `json:"bottom"` // the first row after it
}

// A rule is a line across the diagram, above the first row of a round or a run.
type rule struct {
	Row  int    `json:"row"`
	Text string `json:"text"`
}
