package sim

import (
	"fmt"
	"reflect"
	"time"

	"github.com/parley/parley/internal/sim/fault"
)

// due returns when a message that leaves now arrives.
func (e *Endpoint[M]) due(k *link[M], now time.Duration, body M) time.Duration {
	r, from, to := e.life.run, e.life.Index(), int(k.peer)
	if r.Bandwidth > 0 {
		size := Size(body)
		if size < 0 {
			refuseNegative(e.life, "WireSize gave %d for a message to node %d, and a size cannot be negative", size, to)
		}
		now = r.Network.Sent(&k.state.Link, now, max(size, 0))
	}
	lag := r.Network.Lag(from, to, e.rng)
	if lag < 0 {
		refuseNegative(e.life, "the Delay function gave %v for a message to node %d, and a delay cannot be negative", lag, to)
	}
	due := r.Network.Due(&k.state.Link, from, to, fault.Later(now, max(lag, 0)))
	if due == fault.Forever {
		r.never.Add(1)
	}
	return due
}

//go:noinline
func refuseNegative[N ~int64](l *Life, format string, value N, to int) {
	l.run.Fail(l.Index(), fmt.Errorf(format, value, to))
}

// Size returns the bytes that a message takes under Bandwidth.
//
//go:noinline
func Size[M any](body M) int64 {
	if s, ok := any(body).(interface{ WireSize() int64 }); ok {
		return s.WireSize()
	}
	v := reflect.ValueOf(body)
	if v.Kind() == reflect.String || v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
		return int64(v.Len())
	}
	return 0
}
