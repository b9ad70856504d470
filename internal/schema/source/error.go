package source

import (
	"fmt"
	"strings"
)

// Error says why a text is refused.
type Error struct {
	Line, Column int // from 1, or 0 if the cause has no place in the text
	Reason       string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Reason
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
}

// Errorf returns an error that has no place.
func Errorf(format string, args ...any) *Error { return &Error{Reason: fmt.Sprintf(format, args...)} }

// ErrorAt returns an error about a byte of a text.
func ErrorAt(text string, offset int, format string, args ...any) *Error {
	before := text[:min(max(offset, 0), len(text))]
	line, column := 1+strings.Count(before, "\n"), len(before)-strings.LastIndexByte(before, '\n')
	return &Error{line, column, fmt.Sprintf(format, args...)}
}

// Brief shortens a user's text for a message.
func Brief(text string) string {
	const most = 200
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
