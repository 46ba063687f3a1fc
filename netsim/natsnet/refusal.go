package natsnet

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// A finalError is one that trying again will not cure.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// A refusal holds the server's words for something that it may yet agree to.
type refusal struct{ error }

func (e refusal) Unwrap() error { return e.error }

// The server's codes that the client does not name.
const (
	codeAccountFull      jetstream.ErrorCode = 10002
	codeServerFull       jetstream.ErrorCode = 10023
	codeNotClustered     jetstream.ErrorCode = 10074
	codeStoreFailed      jetstream.ErrorCode = 10077
	codeMaxBytesRequired jetstream.ErrorCode = 10113
	codeBusy             jetstream.ErrorCode = 10167
)

// codeOf returns the server's code in err, or 0 if err is not from the server.
func codeOf(err error) jetstream.ErrorCode {
	if answer, ok := errors.AsType[*jetstream.APIError](err); ok {
		return answer.ErrorCode
	}
	return 0
}

// refused tells a request that the server may grant later from one that it never
// will. An error that is not from the server is returned as it is.
func refused(what string, err error) error {
	answer, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return err
	}
	err = fmt.Errorf("the broker refuses %s: %w", what, err)
	switch answer.ErrorCode {
	case codeBusy, jetstream.JSErrCodeStreamNameInUse, jetstream.JSErrCodeStreamNotFound:
		return refusal{err}
	case codeNotClustered:
		return finalError{err}
	}
	if answer.Code >= 500 {
		return refusal{err}
	}
	return finalError{err}
}

// unstored explains why the stream did not take a frame.
func unstored(size int, err error) error {
	code := codeOf(err)
	if code == codeAccountFull || code == codeServerFull || code == codeStoreFailed && strings.Contains(err.Error(), "maximum bytes") {
		return refusal{fmt.Errorf("the broker is full: %w", err)}
	}
	return refused(fmt.Sprintf("a frame of %d bytes", size), err)
}
