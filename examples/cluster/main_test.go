package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// The demo starts its own executable as each host, which here is the test binary.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-nats" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

// The same process runs on one host, in virtual time.
func Example() {
	results := make([]result, 5)
	_, err := netsim.Run(context.Background(), topology.Complete(5), func(ctx context.Context, n *netsim.Node) error {
		return process(ctx, n, &results[n.Index()])
	}, netsim.Virtual())
	fmt.Println(results[results[0].leader].primes, err)
	// Output: 9592 <nil>
}

func TestDemo(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0") // or each host would idle for a second
	var out strings.Builder
	if err := demo(t.Context(), &out, 7); err != nil {
		t.Fatal(err)
	}
	leaders := regexp.MustCompile(`node \d leads; the job is done`).FindAllString(out.String(), -1)
	if len(leaders) != 3 || leaders[0] != leaders[1] || leaders[1] != leaders[2] || strings.Count(out.String(), "9592 primes") != 1 {
		t.Errorf("want three hosts that agree, and one count of 9592 primes:\n%s", &out)
	}
}

func TestNodes(t *testing.T) {
	got, err := parseNodes("0-2, 7,9-9", 10)
	if diff := cmp.Diff([]int{0, 1, 2, 7, 9}, got); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
	for _, list := range []string{"x", "3-1", "-1", "1-", "1--2", "0-10", "0-99999999999999999999"} {
		_, err := parseNodes("0,"+list, 10)
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", list)) {
			t.Errorf("%s: got the error %v", list, err)
		}
	}
}
