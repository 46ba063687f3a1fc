package tcpnet

import (
	"crypto/ed25519"
	"crypto/tls"
	"encoding/hex"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
)

const oldSecret, newSecret = "0123456789abcdef", "fedcba9876543210"

func secretConfig(secret string, accepted ...string) *tls.Config {
	return testenv.Must(Secret(secret, accepted...))
}

func TestEachStepOfAChangeOfSecretTalksToTheNext(t *testing.T) {
	t.Parallel()
	steps := []*tls.Config{
		secretConfig("\ufeff" + oldSecret + "\r\n"),
		secretConfig(oldSecret, ""),
		secretConfig(oldSecret, newSecret),
		secretConfig(newSecret, oldSecret),
		secretConfig(newSecret),
	}
	for i := range steps[1:] {
		addrs := testenv.FreeAddresses(2)
		a, b := start(t, addrs, 0, steps[i], patient), start(t, addrs, 1, steps[i+1], patient)
		pass(t, a, b, "there")
		pass(t, b, a, "and back")
	}
}

func TestAnotherSecretIsRefusedAtEitherEnd(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	// The stranger trusts the member, so only the member's checks stand between them.
	member := start(t, addrs, 0, secretConfig(oldSecret), patient)
	stranger := start(t, addrs, 1, secretConfig(newSecret, oldSecret), patient)
	testenv.WantError(t, member.Send(within(t), 1, nil), "the same secret", "unknown authority")
	testenv.WantError(t, stranger.Send(within(t), 0, nil), "the same secret", "remote error")
}

func TestShortSecretsAreRefused(t *testing.T) {
	t.Parallel()
	for _, short := range []string{"", oldSecret[1:], oldSecret[1:] + "\n"} {
		_, err := Secret(short)
		testenv.WantError(t, err, "needs at least 16")
	}
	_, err := Secret(oldSecret, "short")
	testenv.WantError(t, err, "an accepted secret", "has 5 bytes")
}

// Members of different releases must recognise each other.
func TestASecretAlwaysGivesTheSameAuthority(t *testing.T) {
	t.Parallel()
	authority := testenv.Must(deriveAuthority(oldSecret)).Leaf
	testenv.Same(t, "key", hex.EncodeToString(authority.PublicKey.(ed25519.PublicKey)), "e419647da6b737ab11b4e875258494224b45b1bfd1598c9ad6da86a29bdec1a8")
	testenv.Same(t, "subject", authority.Subject.String(), "CN=authority.parley.invalid")
	testenv.Same(t, "name", secretConfig(oldSecret).ServerName, "member.parley.invalid")
}

// Only the checks run here, so nothing is bound or dialed even if they are broken.
func TestANilConfigStaysOnLoopback(t *testing.T) {
	t.Parallel()
	const here = "127.0.0.1:1"
	guarded := settings{loopback: true}
	for _, addr := range []string{":7000", "0.0.0.0:7000", "[::]:7000", "192.0.2.1:7000", "billing.test:7000", "localhost.test:7000", "127.0.0.1.test:7000"} {
		for self := range 2 {
			testenv.WantError(t, guarded.check([]string{addr, here}, self), addr, "tcpnet.Secret", "certificates", "tcpnet.ListenPlaintext")
			testenv.Check(t, settings{}.check([]string{addr, here}, self))
		}
		testenv.WantError(t, stayOnLoopback("tcp", addr, nil), "not a loopback address")
	}
	testenv.Check(t, guarded.check([]string{here, "127.0.0.2:1", "[::1]:1", "[::ffff:127.0.0.1]:1", "localhost:1"}, 0))
}

func TestOnlyANilConfigIsGuarded(t *testing.T) {
	t.Parallel()
	addrs := []string{"127.0.0.1:0", "billing.test:7000"} // a peer is not dialed until Send
	_, err := Listen(addrs, 0, nil)
	testenv.WantError(t, err, "not a loopback address")
	testenv.Check(t, testenv.Must(ListenPlaintext(addrs, 0)).Close())
	testenv.Check(t, testenv.Must(Listen(addrs, 0, secretConfig(oldSecret))).Close())
}
