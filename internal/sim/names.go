package sim

// A usage is all that a task keeps of a name whose conversations have closed: how
// often it was opened, in the high bits, and messages sent that are not yet in
// Stats.ByConn. An entry there for each fresh name would double the memory.
type usage uint64

const sentBits = 16

func (u usage) opened() uint64 { return uint64(u >> sentBits) }
func (u usage) sent() int64    { return int64(u & (1<<sentBits - 1)) }

// The methods of this file need the node's lock.

func (t *Task) nextOpen(name string) uint64 {
	u := t.opened.get(name)
	t.opened.put(name, u+1<<sentBits)
	return u.opened()
}

func (t *Task) nextChild(name string) Segment {
	if t.started == nil {
		t.started = new(table[string, uint64])
	}
	seq := t.started.get(name)
	t.started.put(name, seq+1)
	return Segment{name, seq, true}
}

// countSent adds the messages of an endpoint that has closed to those of its name.
func (t *Task) countSent(name string, sent int64) {
	if u := t.opened.get(name); !t.closing.Closed && u.sent()+sent < 1<<sentBits {
		t.opened.put(name, u+usage(sent))
	} else {
		t.life.run.countSent(name, sent)
	}
}

// past reports whether s, which leads to nothing, came and went, rather than being still to come.
func (t *Task) past(s *Segment) bool {
	if s.Child {
		return t.started != nil && s.Seq < t.started.get(s.Name)
	}
	return s.Seq < t.opened.get(s.Name).opened()
}
