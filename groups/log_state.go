package groups

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/consumergroup"
)

// logState is what a stretch of the log says.
//
// Invariants:
//   - offsets and pending have no empty entry, and pending has at most one offset of a producer for a partition.
//   - An offset of a transaction moves from pending to offsets only by its producer's commit marker.
type logState struct {
	// groups holds nil for a group that is known only by its commits.
	groups  map[string]*kmsg.GroupMetadataValue
	offsets map[string]Offsets
	pending map[string]pendingOffsets
	// consumers holds the KIP-848 groups, which are nil in groups too.
	consumers map[string]*consumergroup.State
	// guests are nil in groups as well.
	guests map[string]guestState
	// watch may be nil. See Watch.
	watch func(group string, p Partition, value Offset)
}

func newLogState() logState {
	return logState{
		groups: map[string]*kmsg.GroupMetadataValue{}, offsets: map[string]Offsets{},
		pending: map[string]pendingOffsets{}, consumers: map[string]*consumergroup.State{},
		guests: map[string]guestState{},
	}
}

func (l *logState) has(group string) bool {
	_, ok := l.groups[group]
	return ok
}

// ensure makes a group known by its commits, unless it is known otherwise.
func (l *logState) ensure(group string) {
	if !l.has(group) {
		l.groups[group] = nil
	}
}

func (l *logState) setOffset(group string, p Partition, value Offset) {
	if l.ensure(group); l.offsets[group] == nil {
		l.offsets[group] = Offsets{}
	}
	l.offsets[group][p] = value
	l.changed(group, p, value)
}
