package states

import (
	"context"
	"fmt"

	"github.com/parley/parley/netsim/internal/plain"
	"github.com/parley/parley/netsim/internal/turn"
	"github.com/parley/parley/topology"
)

// tables hold all that the search has learned by calling the user's code. They outlast
// a pass. Their keys are whole encodings, so no hash is trusted.
type tables struct {
	Model
	nodes   int
	meter   meter
	encoder plain.Encoder

	locals      map[string]*local
	messages    map[string]*message
	messageList []*message // by id
	moves       map[moveKey][]*move
	moveList    []*move
	monitors    monitors
	guesses     guesses
}

// A status says where a node is in its life.
type status uint8

const (
	unstarted status = iota
	up
	down
	finished
)

// A local is the state of one node, without its messages.
type local struct {
	id     int
	node   int
	status status
	armed  bool // its timer is set
	hasMap bool
	value  any // a pointer to its machine; nil unless it is up
	disk   disk

	next    []*local // by the steps that cells have listed
	reached int      // the last walk of the guesses to come here
}

// A message is a body on a link. Equal bodies on one link are one message.
type message struct {
	id       int
	from, to int
	port     topology.Port // at the receiver
	body     any           // a pointer
	hasMap   bool

	ignoredBy []*local // where it was discarded
	matters   bool     // it was heeded after it was ignored, so it is never discarded
}

func (m *message) copyBody(fit plain.Fit) any { return plain.Clone(m.body, fit) }

func newTables(ctx context.Context, m Model) (*tables, error) {
	t := &tables{
		Model:    m,
		nodes:    len(m.Program.machines),
		meter:    meter{ctx: ctx, limit: m.MaxMemory},
		locals:   map[string]*local{},
		messages: map[string]*message{},
		moves:    map[moveKey][]*move{},
		guesses:  guesses{made: map[guess]bool{}},
	}
	if err := CheckPlain(m.Program, m.Monitor); err != nil {
		return nil, err
	}
	return t, t.monitors.init(m.Monitor, &t.meter)
}

// CheckPlain returns an error, which names the field, unless the machines and the
// monitor are plain data and share no memory.
func CheckPlain(p Program, monitor Monitor) error {
	roots := []plain.Root{{Name: "Monitor", Pointer: monitor}}
	for node, m := range p.machines {
		roots = append(roots, plain.Root{Name: fmt.Sprintf("Nodes[%d]", node), Pointer: m})
	}
	return new(plain.Encoder).Values(roots...)
}

// running returns the one local of a node that is up with this value, timer and disk.
func (t *tables) running(node int, value any, armed bool, d disk) (*local, error) {
	t.beginLocal(node, up)
	t.encoder.Bool(armed)
	if err := t.encoder.Values(plain.Root{Pointer: value}); err != nil {
		return nil, refusal{fmt.Errorf("in a state of node %d, %w", node, err)}
	}
	return t.endLocal(local{node: node, status: up, armed: armed, value: value, disk: d}), nil
}

// idle returns the one local of a node that is not up, and has this disk.
func (t *tables) idle(node int, s status, d disk) *local {
	if t.Budget.Restarts == 0 {
		d = nil // nobody will read it
	}
	t.beginLocal(node, s)
	return t.endLocal(local{node: node, status: s, disk: d})
}

func (t *tables) beginLocal(node int, s status) {
	t.encoder.Reset()
	t.encoder.Int(node)
	t.encoder.Int(int(s))
}

func (t *tables) endLocal(l local) *local {
	e := &t.encoder
	l.disk.encode(e)
	if known := t.locals[string(e.Bytes)]; known != nil {
		return known
	}
	fresh := new(l)
	fresh.id, fresh.hasMap = len(t.locals), e.HasMap
	if l.value != nil {
		fresh.value = plain.Clone(l.value, plain.Tight)
	}
	t.locals[string(e.Bytes)] = fresh
	t.meter.keep(entryBytes + sizeOf[local]() + len(e.Bytes) + e.Size)
	return fresh
}

// message returns the one message that a node makes by this send.
func (t *tables) message(from int, s turn.Send[any]) (*message, error) {
	e := &t.encoder
	e.Reset()
	e.Int(from)
	e.Int(int(s.Port))
	if err := e.Values(plain.Root{Pointer: s.Body}); err != nil {
		return nil, refusal{fmt.Errorf("in a message of node %d, %w", from, err)}
	}
	if known := t.messages[string(e.Bytes)]; known != nil {
		return known, nil
	}
	m := &message{id: len(t.messageList), from: from, body: s.Body, hasMap: e.HasMap}
	m.to, m.port = t.Program.graph.Peer(from, s.Port)
	t.messages[string(e.Bytes)] = m
	t.messageList = append(t.messageList, m)
	t.meter.keep(entryBytes + sizeOf[message]() + len(e.Bytes) + e.Size)
	return m, nil
}
