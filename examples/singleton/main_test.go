package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// The demo starts its own executable as each replica, which here is the test binary.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-peers" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

func Example() {
	var book ledger
	for _, token := range []int64{7, 7, 9, 7} {
		fmt.Println(token, book.add(entry{Token: token}))
	}
	// Output:
	// 7 <nil>
	// 7 <nil>
	// 9 <nil>
	// 7 the token is stale
}

func TestDemo(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	if err := run(t.Context(), nil, &out); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	story := regexp.MustCompile(`replica (\d) leads, .* (\d+)
killed replica \d
replica (\d) took over .* (\d+)
replica (\d) is back and ready.*
the ledger refuses a late write with token (\d+)`).FindStringSubmatch(out.String())
	if story == nil || story[3] == story[1] || story[4] <= story[2] || story[5] != story[1] || story[6] != story[2] {
		t.Errorf("it printed:\n%s", &out)
	}
}

// The replicas' own code runs through restarts, pauses and cuts, with writes that are slow.
func TestUnderChaos(t *testing.T) {
	t.Parallel()
	refused := 0
	explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
		var book ledger
		var taken []entry
		_, err := netsim.Run(ctx, topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
			r := replica{lease: time.Second, log: slog.New(slog.DiscardHandler)}
			return r.process(ctx, n, func(_ context.Context, token int64) error {
				if err := n.Sleep(ctx, time.Duration(n.Choose(3000))*time.Millisecond); err != nil {
					return err
				}
				e := entry{n.Index(), token}
				if err := book.add(e); err != nil {
					refused++
					return err
				}
				taken = append(taken, e)
				if len(taken) == 10 {
					n.Stop()
				}
				return nil
			})
		}, opt, netsim.Chaos(time.Second, 20*time.Second), netsim.Drift(0.1), netsim.MaxTime(time.Minute))
		for i := 1; i < len(taken); i++ {
			if taken[i] != taken[i-1] && taken[i].Token <= taken[i-1].Token {
				return fmt.Errorf("the ledger took %v after %v", taken[i], taken[i-1])
			}
		}
		return err
	}, explore.MaxRuns(50))
	if refused == 0 {
		t.Error("no stale write was tried, so the ledger's check was not tested")
	}
}

const secret = "a secret that is long enough"

// One of two replicas is started, and then the other.
func TestReadinessAndStatus(t *testing.T) {
	t.Parallel()
	addrs, err := freeAddresses(2)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	start := func(self int) *replica {
		r := &replica{peers: addrs, self: self, secret: secret, state: t.TempDir(), lease: 500 * time.Millisecond, log: slog.New(slog.DiscardHandler)}
		running.Go(func() {
			if err := r.serve(ctx); err != nil {
				t.Error(err)
			}
		})
		return r
	}
	first := start(0)
	shows := func(path, pattern string) {
		t.Helper()
		var w *httptest.ResponseRecorder
		err := await(ctx, nil, func() bool {
			w = httptest.NewRecorder()
			first.health.handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
			return regexp.MustCompile(pattern).MatchString(fmt.Sprint(w.Code, " ", w.Body))
		})
		if err != nil {
			t.Fatalf("%s gives %d %s, want %s", path, w.Code, w.Body, pattern)
		}
	}
	shows("/status", `200 {"Up":\[true,false\],"Voting":false,"Waiting":"members \[1\] do not answer.*"Lost":{"unreachable":\d+}`)
	shows("/ready", "503")
	start(1)
	shows("/ready", "200 leader [01]")
	shows("/status", `200 {"Up":\[true,true\],"Voting":true,"Waiting":""`)
}

func TestBadSettings(t *testing.T) {
	addrs, err := freeAddresses(1)
	if err != nil {
		t.Fatal(err)
	}
	good := []string{"-peers", addrs[0], "-self", "0", "-state", t.TempDir()}
	for _, c := range []struct {
		secret string
		args   []string
		want   string
	}{
		{secret, []string{"-state", ""}, "needs all of -peers"},
		{secret, []string{"extra"}, "unexpected argument"},
		{secret, []string{"-lease", "0"}, "Lease(0s)"},
		{secret, []string{"-ready", addrs[0]}, "-ready"},
		{"", nil, secretVariable},
		{"short", nil, "16"},
	} {
		t.Setenv(secretVariable, c.secret)
		if err := run(t.Context(), slices.Concat(good, c.args), io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v, want %q", c.args, err, c.want)
		}
	}
}
