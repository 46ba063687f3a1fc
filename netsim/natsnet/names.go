package natsnet

// names gives the stream and the subjects of a run. They are part of the wire format.
type names string

func (n names) stream() string          { return "parley-" + string(n) }
func (n names) subject(s string) string { return "parley." + string(n) + "." + s }
func (n names) joins() string           { return n.subject("all.join") }
func (n names) from(id hostID) string   { return n.subject("all." + id.String()) }
func (n names) to(id hostID) string     { return n.subject("to." + id.String()) }

// filters returns the subjects that a host reads. The second selects just what
// n.to(id) would, since the stream holds one run. It has a wildcard so that it is
// wider than the subject which the host purges: before nats-server 2.14.7, a purge
// that covers one of a consumer's filters makes it skip frames under the other.
func (n names) filters(id hostID) []string { return []string{n.subject("all.*"), names("*").to(id)} }
