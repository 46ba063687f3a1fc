package exchange

import "fmt"

// An offer is a value that this node keeps for a neighbour.
type offer[V any] struct {
	value V
	size  int64
}

// Offer makes a value available to a neighbour under a key, and keeps it until that
// node pulls or drops it. It never blocks. Nothing is copied, so the caller must not
// touch what v points to again. size is what the value counts for in the
// neighbour's [Budget], and on a link with a bandwidth.
//
// Keys may repeat. An offer to a node whose function has returned is dropped, and
// Offer still returns nil. The errors are a node that is no neighbour, a negative
// size, a key that is a NaN or cannot be compared, and an exchange that has failed
// or is closed.
func (c *Conn[K, V]) Offer(to int, key K, v V, size int64) error {
	c.driver.Lock()
	defer c.driver.Unlock()
	if err := c.check(key); err != nil {
		return err
	}
	consumer := c.neighbours[to]
	switch {
	case to == c.node.Index():
		return fmt.Errorf("exchange: node %d cannot offer %s to itself", to, word(key))
	case consumer == nil:
		return fmt.Errorf("exchange: cannot offer %s to node %d, which is not a neighbour of node %d", word(key), to, c.node.Index())
	case size < 0:
		return fmt.Errorf("exchange: the size of %s is negative (%d)", word(key), size)
	case consumer.gone:
		return nil
	case consumer.offers == nil:
		consumer.offers = map[int64]offer[V]{}
	}
	number := c.nextSerial()
	consumer.offers[number] = offer[V]{v, size}
	c.kept++
	c.driver.Send(consumer.port, &frame[K, V]{Kind: kindOffer, Offer: number, Key: key, Size: size})
	return c.driver.Err()
}

func (c *Conn[K, V]) serve(consumer *neighbour[V], pull frame[K, V]) {
	o := consumer.offers[pull.Offer]
	c.release(consumer, pull.Offer)
	c.driver.Send(consumer.port, &frame[K, V]{Kind: kindValue, Offer: pull.Offer, Item: pull.Item, Size: o.size, Value: o.value})
}

func (c *Conn[K, V]) release(consumer *neighbour[V], number int64) {
	delete(consumer.offers, number)
	c.kept--
}

func (c *Conn[K, V]) dropAll(consumer *neighbour[V]) {
	c.kept -= len(consumer.offers)
	consumer.offers, consumer.gone = nil, true
}
