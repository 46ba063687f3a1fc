package lease_test

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/election/internal/lease"
)

func decode(t *testing.T, text string) (lease.Record, error) {
	t.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return lease.DecodeRecord(b)
}

// These bytes are on users' disks. Never change them.
func TestVersion1RecordsKeepOpening(t *testing.T) {
	want := lease.Record{Token: 0x0102030405, Lease: 5 * time.Second}
	if got, err := decode(t, "01 0000000102030405 000000012a05f200"); got != want || err != nil {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	if got, err := lease.DecodeRecord(want.Encode()); got != want || err != nil {
		t.Errorf("%v came back as %v, %v", want, got, err)
	}
}

func TestBadRecordsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"02 0000000102030405 000000012a05f200": "version 2",
		"01 0000000102030405":                  "9 bytes",
		"01 8000000000000000 000000012a05f200": "out of range",
		"01 7fffffffffffffff 000000012a05f200": "out of range",
		"01 0000000102030405 0000000000000000": "out of range",
		"01 0000000102030405 7fffffffffffffff": "out of range",
	} {
		if _, err := decode(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
