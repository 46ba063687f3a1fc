package natsnet

import (
	"fmt"
	"strings"
	"time"
)

// An Option changes how a [Host] behaves. Of repeats the last wins, and the zero
// Option changes nothing.
type Option struct{ apply func(*settings) }

// JoinTimeout is how long this host waits for every node to have a host, after
// which the run fails, naming those that have none. The default is 2 minutes.
func JoinTimeout(d time.Duration) Option { return Option{func(s *settings) { s.joinTimeout = d }} }

// LostAfter is how long a host may be silent, while the broker works, before the
// run fails with [ErrHostLost]. It must be well above the time that a connection
// takes to reconnect. If hosts differ, the longest holds for all. The default is
// 15 seconds, and the least is 10 milliseconds.
func LostAfter(d time.Duration) Option { return Option{func(s *settings) { s.lostAfter = d }} }

// BrokerTimeout is how long this host keeps trying a broker that is out of reach,
// or that refuses to store more, before the run fails. The default is 1 minute.
func BrokerTimeout(d time.Duration) Option { return Option{func(s *settings) { s.brokerTimeout = d }} }

// MaxQueue limits the encoded bytes that wait here for the broker to take them,
// for each other host. Send never blocks, so one that passes the limit fails the
// run with [ErrQueueFull]. The default is 64 MiB.
func MaxQueue(bytes int) Option { return Option{func(s *settings) { s.maxQueue = bytes }} }

// Domain names the JetStream domain that holds the run's stream. A host needs it
// when it connects to a leaf node and JetStream runs elsewhere. The default is the
// JetStream of the server that the host connects to. See also [DeleteIn].
func Domain(name string) Option { return Option{func(s *settings) { s.domain = name }} }

// MaxBytes limits the size of the run's stream, as an account with
// max_bytes_required demands. While the stream is full, senders wait for up to
// [BrokerTimeout], and a message may take at most half of it. The least is 64 KiB,
// and by default there is no limit.
//
// The first host to start makes the stream, so give every host the same value. A
// host that finds a stream with another fails.
func MaxBytes(bytes int64) Option {
	return Option{func(s *settings) { s.maxBytes = optional[int64]{bytes, true} }}
}

// Replicas is how many servers of a cluster keep the run's stream, from 1, the
// default, to 5. The run goes on while most of them are up, so 3 survives the loss
// of one server. As with [MaxBytes], give every host the same value.
func Replicas(n int) Option { return Option{func(s *settings) { s.replicas = optional[int]{n, true} }} }

type optional[T any] struct {
	value T
	given bool
}

type settings struct {
	joinTimeout, lostAfter, brokerTimeout time.Duration
	maxQueue                              int
	domain                                string
	maxBytes                              optional[int64]
	replicas                              optional[int]
}

const (
	minLostAfter = 10 * time.Millisecond
	minMaxBytes  = 64 << 10
	maxReplicas  = 5 // the server's own limit
)

func (s settings) check() error {
	switch {
	case s.joinTimeout <= 0:
		return fmt.Errorf("JoinTimeout(%v): want more than 0", s.joinTimeout)
	case s.lostAfter < minLostAfter:
		return fmt.Errorf("LostAfter(%v): want at least %v", s.lostAfter, minLostAfter)
	case s.brokerTimeout <= 0:
		return fmt.Errorf("BrokerTimeout(%v): want more than 0", s.brokerTimeout)
	case s.maxQueue <= 0:
		return fmt.Errorf("MaxQueue(%d): want more than 0", s.maxQueue)
	case s.maxBytes.given && s.maxBytes.value < minMaxBytes:
		return fmt.Errorf("MaxBytes(%d): want at least %d", s.maxBytes.value, minMaxBytes)
	case s.replicas.given && (s.replicas.value < 1 || s.replicas.value > maxReplicas):
		return fmt.Errorf("Replicas(%d): want 1 to %d", s.replicas.value, maxReplicas)
	}
	return checkDomain(s.domain)
}

// checkDomain refuses a name that would not be one token of a subject.
func checkDomain(name string) error {
	if strings.ContainsAny(name, ".*> \t\r\n") {
		return fmt.Errorf("the domain is %.80q: want a name without dots, wildcards or spaces", name)
	}
	return nil
}
