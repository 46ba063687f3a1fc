package lease_test

import (
	"fmt"
	"time"

	"github.com/parley/parley/election/internal/lease"
)

// A member that is alone goes through every stage of an election with itself.
func Example() {
	m := lease.New(lease.Config{Size: 1, Lease: time.Second, Stands: true}, lease.Record{Token: 6}, 0)
	var inbox []lease.Envelope
	var now lease.Instant
	for leads := false; !leads; _, leads = m.Leading() {
		var out lease.Output
		if len(inbox) == 0 {
			now.Clock = m.Wake()
			out = m.Tick(now)
		} else {
			fmt.Println(now.Clock, inbox[0].Message)
			out, inbox = m.Receive(now, 0, inbox[0].Message), inbox[1:]
		}
		if out.Save != nil {
			fmt.Println(now.Clock, "save", *out.Save)
		}
		inbox = append(inbox, out.Send...)
	}
	// Output:
	// 1s save {6 1s}
	// 1.01s ask
	// 1.01s free above 6
	// 1.01s claim 7
	// 1.01s save {7 1s}
	// 1.01s grant 7
}
