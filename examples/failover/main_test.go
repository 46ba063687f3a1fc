package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/parley/parley/netsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	if err := run(context.Background(), os.Stdout, netsim.Virtual(), netsim.Seed(1)); err != nil {
		fmt.Println(err)
	}
	// Unordered output:
	// oak coordinates nodes [0 1 2 3 4]
	// ash: no beat from oak for 500ms
	// birch: no beat from oak for 500ms
	// cedar: no beat from oak for 500ms
	// fir: no beat from oak for 500ms
	// fir coordinates nodes [0 1 2 3]
	// done; crashed nodes: [4]
}

func TestLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := run(t.Context(), &out)
		if err != nil || !strings.HasSuffix(out.String(), "fir coordinates nodes [0 1 2 3]\ndone; crashed nodes: [4]\n") {
			t.Errorf("got %v after:\n%s", err, &out)
		}
	})
}
