package natsnet

// names gives the stream and the subjects of a run. They are part of the wire format.
type names string

func (n names) stream() string          { return "parley-" + string(n) }
func (n names) subject(s string) string { return "parley." + string(n) + "." + s }
func (n names) joins() string           { return n.subject("all.join") }
func (n names) from(id hostID) string   { return n.subject("all." + id.String()) }
func (n names) to(id hostID) string     { return n.subject("to." + id.String()) }

// filters returns the subjects that a host reads. The stream holds one run, so a
// wildcard in place of its name selects nothing more. It avoids two faults of servers:
//
//   - Before 2.14.7, a purge that covers one of a consumer's filters makes it skip
//     frames under the other. So each filter is wider than any subject that is purged.
//   - In 2.10.29, a wildcard in one filter hides a word at the same place in the
//     other, whose frames never come. So both have the wildcard.
func filters(id hostID) []string {
	const anyRun = names("*")
	return []string{anyRun.subject("all.*"), anyRun.to(id)}
}
