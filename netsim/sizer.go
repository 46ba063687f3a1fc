package netsim

// A Sizer is a message that knows how many bytes it takes on a link, for Bandwidth.
type Sizer interface{ WireSize() int64 }
