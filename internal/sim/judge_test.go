package sim

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

func TestWhatCountsAsOnlyACancellation(t *testing.T) {
	for err, want := range map[error]bool{
		fmt.Errorf("reading: %w", context.Canceled):            true,
		errors.New("reading: context canceled"):                true,
		errors.New("deadlock\n\tnode 3: context canceled"):     false,
		errors.Join(errors.New("disk full"), context.Canceled): false,
	} {
		if got := onlyCancellation(err, context.Canceled); got != want {
			t.Errorf("%q: got %v, want %v", err, got, want)
		}
	}
}
