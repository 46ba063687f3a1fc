package netsim_test

import (
	"math/rand/v2"
	"sync"
	"time"
)

// The workloads of workloads_test.go again, on bare goroutines and channels.

// bareRing runs p on a ring of channels.
func bareRing[M any](size, capacity int, p func(node int, in <-chan M, out chan<- M)) {
	links := make([]chan M, size)
	for i := range links {
		links[i] = make(chan M, capacity)
	}
	var wg sync.WaitGroup
	for i := range size {
		wg.Go(func() { p(i, links[i], links[(i+1)%size]) })
	}
	wg.Wait()
}

func bareToken(size, laps int) {
	bareRing(size, 1, func(node int, in <-chan int, out chan<- int) {
		if node == 0 {
			out <- 0
		}
		for lap := 1; lap <= laps; lap++ {
			if hops := <-in; node != 0 || lap < laps {
				out <- hops + 1
			}
		}
	})
}

func bareChangRoberts(size int) {
	bareRing(size, 16, func(node int, in <-chan int, out chan<- int) {
		id := size - node
		out <- id
		for {
			switch got := <-in; {
			case got == elected:
				if node != 0 {
					out <- elected
				}
				return
			case got == id:
				out <- elected
			case got > id:
				out <- got
			}
		}
	})
}

func bareAllToAll(size int) {
	links := make([]chan int, size*size)
	for i := range links {
		if i/size != i%size {
			links[i] = make(chan int, 1)
		}
	}
	var wg sync.WaitGroup
	for node := range size {
		wg.Go(func() {
			for to := range size {
				if to != node {
					links[node*size+to] <- 1
				}
			}
			for from := range size {
				if from != node {
					<-links[from*size+node]
				}
			}
		})
	}
	wg.Wait()
}

// A dated message carries the time at which it is due. Its receiver sleeps until
// then, so that delays overlap as they do in netsim, with no goroutine per link.
type dated struct {
	body int
	due  time.Time
}

const maxJitter = time.Millisecond

func post(out chan<- dated, body int) { out <- dated{body, time.Now().Add(rand.N(maxJitter + 1))} }

func await(in <-chan dated) int {
	got := <-in
	time.Sleep(time.Until(got.due))
	return got.body
}

func sleepyToken(size, laps int) {
	bareRing(size, 1, func(node int, in <-chan dated, out chan<- dated) {
		if node == 0 {
			post(out, 0)
		}
		for lap := 1; lap <= laps; lap++ {
			if hops := await(in); node != 0 || lap < laps {
				post(out, hops+1)
			}
		}
	})
}

func sleepyTokens(size, laps int) {
	bareRing(size, 16, func(_ int, in <-chan dated, out chan<- dated) {
		for lap := range laps {
			post(out, lap)
			await(in)
		}
	})
}

func sleepyChangRoberts(size int) {
	bareRing(size, 16, func(node int, in <-chan dated, out chan<- dated) {
		id := size - node
		post(out, id)
		for {
			switch got := await(in); {
			case got == elected:
				if node != 0 {
					post(out, elected)
				}
				return
			case got == id:
				post(out, elected)
			case got > id:
				post(out, got)
			}
		}
	})
}
