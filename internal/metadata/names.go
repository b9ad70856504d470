package metadata

import (
	"strings"

	"github.com/ksim/ksim/internal/code"
)

// The topics in which coordinators keep their state.
const (
	OffsetsTopic      = "__consumer_offsets"
	TransactionsTopic = "__transaction_state"
	ShareStateTopic   = "__share_group_state"
)

const longestTopicName = 249

// IsInternal reports whether a topic belongs to a coordinator.
func IsInternal(topic string) bool {
	return topic == OffsetsTopic || topic == TransactionsTopic || topic == ShareStateTopic
}

// CheckTopicName says why no topic can have this name.
func CheckTopicName(name string) *code.Error {
	illegal := func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-", r)
	}
	switch {
	case name == "" || name == "." || name == "..":
		return code.Errorf(code.InvalidTopicException, "a topic cannot be named %q", name)
	case len(name) > longestTopicName:
		return code.Errorf(code.InvalidTopicException, "a topic name has at most %d characters, not %d",
			longestTopicName, len(name))
	case strings.ContainsFunc(name, illegal):
		return code.Errorf(code.InvalidTopicException,
			"the topic name %q may hold only ASCII letters, digits, '.', '_' and '-'", name)
	}
	return nil
}
