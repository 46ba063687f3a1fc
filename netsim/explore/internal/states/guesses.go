package states

// Most states differ only in stale messages, which their receiver will never heed. So
// when a node ignores a message, the search guesses that it always will, and discards
// the message. No verdict is given before every guess has been checked.
type guesses struct {
	made  map[guess]bool
	walks int
}

// A guess is that a node ignores a message in this local, and in all that follow it.
type guess struct {
	local   *local
	message *message
}

// discards reports whether m is as good as delivered once its receiver is in l.
func (t *tables) discards(l *local, m *message) bool {
	if l.status == finished {
		return true
	}
	if t.Unreduced || m.matters || !t.ignores(l, m) {
		return false
	}
	if g := (guess{l, m}); !t.guesses.made[g] {
		t.guesses.made[g] = true
		m.ignoredBy = append(m.ignoredBy, l)
		t.meter.keep(entryBytes / 2)
	}
	return true
}

// checkGuesses tests every guess on the steps that have been listed so far. It returns
// errWrongGuess if some were wrong, and marks their messages as ones that matter.
func (t *tables) checkGuesses() error {
	wrong := false
	for _, m := range t.messageList {
		if !m.matters && t.heededLater(m) {
			m.matters, wrong = true, true
		}
	}
	if err := t.meter.check(); err != nil || !wrong {
		return err
	}
	return errWrongGuess
}

// heededLater reports whether m changes anything in a local that follows one where it
// was discarded. That may give a machine a message that it could never get there. Any
// error or panic then means only that the message is kept.
func (t *tables) heededLater(m *message) bool {
	t.guesses.walks++
	todo := append([]*local(nil), m.ignoredBy...)
	for len(todo) > 0 {
		l := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if l.reached == t.guesses.walks {
			continue
		}
		if !t.ignores(l, m) {
			return true
		}
		l.reached = t.guesses.walks
		todo = append(todo, l.next...)
	}
	return false
}
