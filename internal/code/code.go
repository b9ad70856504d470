// Package code names the error codes of the Kafka protocol.
package code

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Name returns Kafka's spelling of a code, such as NOT_ENOUGH_REPLICAS.
func Name(code int16) string {
	if i := int(code) + 1; i >= 0 && i < len(names) && names[i] != "" {
		return names[i]
	}
	return strconv.Itoa(int(code))
}

// Names lists every code's name.
func Names() []string {
	return slices.DeleteFunc(slices.Clone(names[:]), func(name string) bool { return name == "" })
}

// ByName is the inverse of Name, in any letter case and with or without separators.
func ByName(name string) (int16, bool) {
	bare := strings.NewReplacer("_", "", "-", "").Replace
	wanted := bare(name)
	if strings.EqualFold(wanted, "NotLeaderForPartition") { // its name before Kafka 2.6, which clients still use
		return NotLeaderOrFollower, true
	}
	i := slices.IndexFunc(names[:], func(known string) bool {
		return known != "" && strings.EqualFold(bare(known), wanted)
	})
	return int16(i - 1), i >= 0
}

// Error is a refusal that a client receives. A nil *Error means success.
type Error struct {
	Code    int16
	Message string
}

// Errorf builds a refusal.
func Errorf(code int16, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Message == "" {
		return Name(e.Code)
	}
	return e.Message + " (" + Name(e.Code) + ")"
}

// Wire returns the error code and message fields of a response.
func (e *Error) Wire() (int16, *string) {
	switch {
	case e == nil:
		return None, nil
	case e.Message == "":
		return e.Code, nil
	}
	return e.Code, &e.Message
}

// Err converts to a plain error, keeping nil as nil.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	return e
}
