package queue

import "iter"

// A chain is a FIFO queue in pages. Unlike a Ring it never copies, so a backlog of
// millions takes half the memory, and the collector scans no empty half.
type chain[T any] struct {
	head, tail *page[T]
	free       *page[T] // those that have been read
	read, size int      // read counts within head
}

type page[T any] struct {
	items []T
	next  *page[T]
}

// Pages start small, since most chains are short, and grow with the chain.
const smallestPage, largestPage = 4, 256

func (c *chain[T]) push(v T) {
	if c.tail == nil || len(c.tail.items) == cap(c.tail.items) {
		c.extend()
	}
	c.tail.items = append(c.tail.items, v)
	c.size++
}

func (c *chain[T]) extend() {
	p := c.free
	if p == nil {
		p = &page[T]{items: make([]T, 0, min(max(c.size, smallestPage), largestPage))}
	}
	c.free, p.next = p.next, nil
	if c.tail == nil {
		c.head = p
	} else {
		c.tail.next = p
	}
	c.tail = p
}

// first, last and pop need a chain that is not empty.
func (c *chain[T]) first() *T { return &c.head.items[c.read] }

func (c *chain[T]) last() *T { return &c.tail.items[len(c.tail.items)-1] }

func (c *chain[T]) pop() T {
	var zero T
	p := c.head
	v := p.items[c.read]
	p.items[c.read] = zero
	c.size--
	c.read++
	if c.read == len(p.items) {
		c.read, p.items = 0, p.items[:0]
		if p != c.tail {
			c.head, c.free, p.next = p.next, p, c.free
		}
	}
	return v
}

func (c *chain[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for p, from := c.head, c.read; p != nil; p, from = p.next, 0 {
			for _, v := range p.items[from:] {
				if !yield(v) {
					return
				}
			}
		}
	}
}
