package sim

// A Handle keeps a part of the engine inside one of netsim's types, which embeds it.
// It has no exported field or method, so it adds nothing to what users see.
type Handle[T any] struct{ value T }

// Wrap returns a Handle of value.
func Wrap[T any](value T) Handle[T] { return Handle[T]{value} }

// Unwrap returns what h keeps.
func Unwrap[T any](h Handle[T]) T { return h.value }

func (h *Handle[T]) inside() *T { return &h.value }

// Inside finds the Handle that outer embeds, for package door, which cannot name the field.
func Inside[T any](outer interface{ inside() *T }) *T { return outer.inside() }
