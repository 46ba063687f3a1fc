package deferral

import "time"

// gaps is the mean time from ready to request between one pair of nodes.
type gaps struct{ sum, count float64 }

// observe ignores a request that did not come after its item was ready: such
// items cannot be deferred, and would pull the mean toward zero.
func (g *gaps) observe(gap time.Duration) {
	if gap > 0 {
		g.sum += float64(gap)
		g.count++
	}
}

func (g *gaps) mean() time.Duration { return Duration(g.sum / max(g.count, 1)) }

// wireMemory is the number of sends after which the older ones begin to fade,
// so that the estimate follows a link whose speed changes.
const wireMemory = 32

// A wireModel fits took = latency + size × perByte to one pair's finished
// sends, by least squares.
type wireModel struct {
	count                float64
	size, took           float64 // means
	variance, covariance float64 // of size, and of size with took
}

func (m *wireModel) observe(size int64, took time.Duration) {
	m.count = min(m.count+1, wireMemory)
	share := 1 / m.count
	ds, dt := float64(size)-m.size, float64(took)-m.took
	m.size += share * ds
	m.took += share * dt
	m.variance = (1 - share) * (m.variance + share*ds*ds)
	m.covariance = (1 - share) * (m.covariance + share*ds*dt)
}

// estimate is 0 before the first send.
func (m *wireModel) estimate(size int64) time.Duration {
	if m.size == 0 {
		return Duration(m.took)
	}
	// Sends of nearly one size cannot tell latency from bandwidth. Putting it
	// all down to bandwidth makes a larger item leave early, not late.
	perByte := m.took / m.size
	if spread := m.size / 10; m.variance > spread*spread {
		perByte = min(max(m.covariance/m.variance, 0), perByte)
	}
	return Duration(m.took + perByte*(float64(size)-m.size))
}
