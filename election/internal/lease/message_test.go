package lease_test

import (
	"bytes"
	"encoding/gob"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/election/internal/lease"
)

// version1 has a message of each kind, and uses every field.
var version1 = []lease.Message{
	{Kind: lease.Ask, Term: term(1, 0), Sent: 3 * ms},
	{Kind: lease.Free, Term: term(1, 0), Sent: 3 * ms, Highest: 6},
	{Kind: lease.Claim, Term: term(1, 7), Sent: 4 * ms, After: term(2, 6)},
	{Kind: lease.Grant, Term: term(1, 7), Sent: 4 * ms, Lease: l, Stands: true},
	{Kind: lease.Renew, Term: term(1, 7), Sent: 5 * ms},
	{Kind: lease.Release, Term: term(1, 7), Successor: 2},
}

// The file is what nodes of the first release send. Never write it again.
func TestVersion1MessagesKeepTheirMeaning(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1.gob")
	if err != nil {
		t.Fatal(err)
	}
	var got []lease.Message
	err = gob.NewDecoder(bytes.NewReader(stored)).Decode(&got)
	if diff := cmp.Diff(version1, got); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}
