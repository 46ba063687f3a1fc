package election_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
)

// A mistake is a statement that does not belong, the line before which it is planted,
// and the test that must then fail with the given words.
type mistake struct {
	name, file, before, statement string
	test, want                    string
}

const (
	memberGo    = "internal/lease/member.go"
	voterGo     = "internal/lease/voter.go"
	candidateGo = "internal/lease/candidate.go"
	inStorm     = "TestLeadKeepsItsPromises/"
)

// plantedVariable names the mistake that is turned on.
const plantedVariable = "PARLEY_PLANTED"

var mistakes = []mistake{
	{
		"no quiet period", memberGo, "m.oldLeader = c.Size - 1", "m.quietUntil = now",
		inStorm + "three", errTwoHolders.Error(),
	}, {
		"lease timed from the reply", candidateGo, "m.deadline = m.covered()", "m.answers[from].until = m.now + lease*95/105",
		inStorm + "three", errTwoHolders.Error(),
	}, {
		"drift ignored", candidateGo, "m.deadline = m.covered()", "m.answers[from].until = max(a.until, grant.Sent+lease)",
		inStorm + "three", errTwoHolders.Error(),
	}, {
		"token not saved", "elector.go", "if out.Save != nil && e.durable {", "out.Save = nil",
		inStorm + "three", "a token is",
	}, {
		"wall clock ignored", candidateGo, "m.highest = max(m.highest+1,", "m.wall = time.Time{}",
		inStorm + "diskless", "a token is",
	}, {
		"voter's shorter lease ignored", candidateGo, "m.shortest = min(m.shortest, lease)", "lease = m.Lease",
		inStorm + "mixed", errTwoHolders.Error(),
	}, {
		"half is a majority", memberGo, "return m.Size/2 + 1", "return m.Size / 2",
		inStorm + "mixed", errTwoHolders.Error(),
	}, {
		"lapsed term resumes", candidateGo, "if m.role != claiming && m.role != leading ||", "if m.role == lapsed { m.role = leading }",
		inStorm + "three", errResumed.Error(),
	}, {
		"claim never given up", candidateGo, "return m.claimed + m.shortest/2", "return never",
		inStorm + "five", errUnsettled.Error(),
	},

	// Storms seldom or never reach these, so each has a script.
	{
		"reply before sync", "elector.go", "n.Store(e.key(), out.Save.Encode())", "own, _ = e.send(out, own); out.Send = nil",
		"TestACrashDuringASyncRepeatsNoToken", "a token is",
	}, {
		"stored lease forgotten", memberGo, "m.oldLeader = c.Size - 1", "m.quietUntil = now + c.Lease",
		"TestARestartedNodeKeepsItsOldLeaseAndToken", "ready after [3s 1s]",
	}, {
		"renewals granted while quiet", voterGo, "if m.free() || m.boundTo(renew.Term) {", "if m.quiet { m.grant(from, renew); return }",
		"TestARestartedVoterDoesNotRenewARival", "granted",
	}, {
		"incarnation reused", memberGo, "m.oldLeader = c.Size - 1", "m.Life = 1",
		"TestAGrantToAnEarlierLifeElectsNobody", "leads on a grant",
	}, {
		"release ends any term of its node", voterGo, "if m.bound == t {", "if m.bound.Node == t.Node { m.bound = t }",
		"TestALateReleaseFreesNobody", "granted",
	},

	// These cost only time.
	{
		"no retries", candidateGo, "return m.sent + m.shortest/20", "return m.round + m.shortest/4",
		"TestRetriesCarryATermThroughLoss", "there were",
	}, {
		"claim given up after a quarter lease", candidateGo, "return m.claimed + m.shortest/2", "return m.claimed + m.shortest/4",
		"TestSlowDisksDoNotStallAnElection", "nobody led",
	}, {
		"lapsed term not released", candidateGo, "release := Message{Kind: Release", "if m.role == lapsed { m.role = following; return }",
		"TestADeafLeaderIsReplacedWithinALease", "it took",
	}, {
		"lost release not repeated", voterGo, "if ask.After != (Term{}) {", "ask.After = Term{}",
		"TestALostReleaseIsRepeated", "and the next began at",
	},
}

// The mistakes go into copies of the source files, from which these tests are built
// again. An environment variable then turns on one at a time.
func TestPlantedMistakesAreCaught(t *testing.T) {
	overlay := plant(t)
	if testenv.Race {
		t.Skip("it builds these tests without the race detector, so run it that way")
	}
	binary := filepath.Join(t.TempDir(), "planted.exe")
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), binary, "-test.run", "^"+m.test+"$")
			cmd.Env = append(os.Environ(), plantedVariable+"="+m.name, "PARLEY_LONG=")
			out, err := cmd.CombinedOutput()
			if err == nil || !strings.Contains(string(out), m.want) {
				t.Fatalf("%s did not fail with %q: %v\n%s", m.test, m.want, err, out)
			}
			t.Logf("%.400s", out)
		})
	}
}

// plant returns a file for the -overlay flag of the go command.
func plant(t *testing.T) string {
	sources := map[string]string{}
	for _, m := range mistakes {
		if sources[m.file] == "" {
			text, err := os.ReadFile(m.file)
			if err != nil {
				t.Fatal(err)
			}
			sources[m.file] = string(text)
		}
		if count := strings.Count(sources[m.file], m.before); count != 1 {
			t.Fatalf("%s: %s has %q %d times", m.name, m.file, m.before, count)
		}
		planted := fmt.Sprintf("if planted == %q { %s }\n%s", m.name, m.statement, m.before)
		sources[m.file] = strings.Replace(sources[m.file], m.before, planted, 1)
	}
	const variable = `; import "os"; var planted = os.Getenv("` + plantedVariable + `")`
	sources["planted.go"], sources["internal/lease/planted.go"] = "package election"+variable, "package lease"+variable

	dir, copies := t.TempDir(), map[string]string{}
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for file, text := range sources {
		copies[file] = write(fmt.Sprint(len(copies), ".go"), text)
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{copies})
	if err != nil {
		t.Fatal(err)
	}
	return write("overlay.json", string(overlay))
}
