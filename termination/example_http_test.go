package termination_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/parley/parley/termination"
)

// A service adds up a range of numbers, by handing its halves to other services.
type service struct {
	url      string
	peers    []string
	detector *termination.Detector[string]
	sum      *atomic.Int64
}

// post stands for a transport that delivers exactly once. Across a real network,
// give each request an id, retry until it is answered, and drop repeats.
func (s *service) post(to string, form url.Values) {
	form.Set("from", s.url)
	resp, err := http.PostForm(to, form)
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		log.Fatal(to, ": ", resp.Status)
	}
}

func (s *service) add(w *termination.Work[string], low, high int) {
	defer w.End()
	if low == high {
		s.sum.Add(int64(low))
		return
	}
	mid := (low + high) / 2
	for i, half := range [][2]int{{low, mid}, {mid + 1, high}} {
		peer := s.peers[(mid+i)%len(s.peers)]
		if err := w.Sending(peer); err != nil { // count it before it leaves
			log.Fatal(err)
		}
		s.post(peer+"/add", url.Values{"low": {strconv.Itoa(half[0])}, "high": {strconv.Itoa(half[1])}})
	}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	from := r.FormValue("from")
	if r.URL.Path == "/ack" {
		if err := s.detector.Acked(from); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
		return
	}
	low, lowErr := strconv.Atoi(r.FormValue("low"))
	high, highErr := strconv.Atoi(r.FormValue("high"))
	if lowErr != nil || highErr != nil || low > high {
		http.Error(w, "want a range", http.StatusBadRequest)
		return
	}
	go s.add(s.detector.Received(from), low, high) // the response does not wait for the work
}

// Three HTTP services hand work to each other, and the first learns when all of it
// is done. Nothing of netsim is involved.
func ExampleDetector() {
	var sum atomic.Int64
	services, urls := make([]*service, 3), make([]string, 3)
	for i := range services {
		s := &service{peers: urls, sum: &sum}
		s.detector = termination.NewDetector(func(to string) { s.post(to+"/ack", url.Values{}) })
		server := httptest.NewUnstartedServer(s)
		s.url = "http://" + server.Listener.Addr().String()
		server.Start()
		defer server.Close()
		services[i], urls[i] = s, s.url
	}

	w, done, err := services[0].detector.Start()
	if err != nil {
		log.Fatal(err)
	}
	services[0].add(w, 1, 20)
	<-done
	fmt.Println(sum.Load())
	// Output: 210
}
