package join

import "errors"

// Mask returns the failure err in a form that does not match end, the error by which
// a call says that nothing more will come. A node may give up with any error, that one
// too, and the others must not then take what they have so far for the whole.
func Mask(err, end error) error {
	if errors.Is(err, end) {
		return &masked{err, end}
	}
	return err
}

// masked has no Unwrap, through which errors.Is would find end.
type masked struct{ cause, end error }

func (m *masked) Error() string { return m.cause.Error() }

func (m *masked) Is(target error) bool { return target != m.end && errors.Is(m.cause, target) }

func (m *masked) As(target any) bool { return errors.As(m.cause, target) }
