package sim

// A Point is a place for a Checkpoint.
type Point uint8

// The points. Stored schedules depend on where they lie.
const (
	AtStart      Point = iota // a task is about to run its process
	AtAct                     // before Shared or Stop, after Go, and in a wait for a child that has finished
	AtWait                    // a wait is about to end without having parked, or a task to fail
	AtPoll                    // a Select whose time is up is about to look once more
	AfterSend                 // other nodes may see what the task has just done
	AfterStore                // the node's next life may
	EnterShared               // the function given to Shared is about to run
	LeaveShared               // it has returned or panicked
	AfterShared               // it has returned, and other Shared calls may run
	LeftRound                 // a node that was waiting has gone back into the current round
	BeforeEffect              // a Store is about to begin, or a Send if the scheduler CrashesBeforeSend
	AtClock                   // the process reads Now or Wall, from any goroutine
)

// checkpoint marks a point at which the scheduler refuses nothing.
func (l *Life) checkpoint(at Point) { _ = l.run.sched.Checkpoint(l, at) }

// A Pick says what a number is for.
type Pick uint8

// The picks.
const (
	PickChoice Pick = iota // the result of Choose
	PickPrefix             // how many unsynced stores survive a crash
)
