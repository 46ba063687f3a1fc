package states

import (
	"context"
	"fmt"
	"reflect"
)

// A meter adds up the memory that the search holds, and says when the search must stop.
// It counts by itself, so the verdict does not depend on what else the program does.
type meter struct {
	ctx    context.Context
	limit  int64
	kept   int64 // by the tables
	pass   int64 // by the present pass
	checks int
	err    error // once set, it stays
}

// entryBytes is about what an entry in a map costs beyond what it points to, with the
// room that the map keeps free and the rounding of allocations.
const entryBytes = 96

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// keep counts memory that outlasts the pass.
func (m *meter) keep(bytes int) { m.kept += int64(bytes) }

// charge counts memory of the pass.
func (m *meter) charge(bytes int) { m.pass += int64(bytes) }

func (m *meter) used() int64 { return m.kept + m.pass }

func (m *meter) stop(why error) {
	if m.err == nil {
		m.err = why
	}
}

// check returns why the search must stop, or nil. It is cheap.
func (m *meter) check() error {
	if m.err != nil {
		return m.err
	}
	if m.used() > m.limit {
		m.stop(fmt.Errorf("%w, and those so far fill MaxMemory, which is %s", errLimit, mebibytes(m.limit)))
	}
	if m.checks%256 == 0 && m.ctx.Err() != nil {
		m.stop(fmt.Errorf("the search was stopped: %w", context.Cause(m.ctx)))
	}
	m.checks++
	return m.err
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.5g MiB", float64(bytes)/(1<<20)) }
