package sim

// A tally counts the fates of messages at one endpoint. Counting there, and adding
// up when it closes, keeps the nodes from contending for one counter.
type tally struct{ sent, dropped, duplicated, discarded int64 }

func (r *Run) addUp(t tally, received int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats.Sent += t.sent
	r.stats.Dropped += t.dropped
	r.stats.Duplicated += t.duplicated
	r.stats.Discarded += t.discarded
	r.stats.Received += received
}

func (r *Run) countSent(name string, sent int64) {
	if sent > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stats.ByConn[name] += sent
	}
}
