package steps

import (
	"bytes"
	"errors"
	"fmt"
)

// Unmet is the error of a check that does not hold, as opposed to a step that is wrong.
type Unmet struct{ Reason string }

func (e *Unmet) Error() string { return e.Reason }

// IsUnmet reports whether a check failed.
func IsUnmet(err error) bool {
	_, ok := errors.AsType[*Unmet](err)
	return ok
}

// Crash is a panic in ksim itself. It leaves the cluster in a state of which only the trace can be trusted.
type Crash struct {
	Value any
	Stack []byte
}

func (e *Crash) Error() string {
	return fmt.Sprintf("ksim has a bug and has stopped: %v\n%s", e.Value, bytes.TrimSpace(e.Stack))
}

// LineError is a step's error with its place.
type LineError struct {
	Script string
	Line   int
	Text   string
	Err    error
}

func (e *LineError) Error() string {
	switch {
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.Text, e.Err)
	case e.Script == "":
		return fmt.Sprintf("line %d: %s: %v", e.Line, e.Text, e.Err)
	}
	return fmt.Sprintf("%s:%d: %s: %v", e.Script, e.Line, e.Text, e.Err)
}

func (e *LineError) Unwrap() error { return e.Err }
