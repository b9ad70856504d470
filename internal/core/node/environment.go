package node

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/quota"
)

// Environment is what all brokers of a cluster have in common.
type Environment struct {
	// Queue is cluster time. ClientQueue is the time that real clients have lived through.
	Queue, ClientQueue clock.Queue
	// Start is the date at which cluster time began.
	Start time.Time
	// Skipped is how far the cluster's date is ahead of real clients': by the time that they have not lived through.
	// A cluster from an old snapshot is behind them.
	Skipped time.Duration
	// LastChange is when a leader, an ISR, a fencing or a log end last changed, or is known to change next.
	LastChange clock.Time
	Faults     effects.Set
	Throttles  quota.Tally

	ClusterID string
	// ColdStart refuses the first lookup of each kind of coordinator, as a new Kafka cluster does.
	ColdStart bool
	// FrozenClock says that the time of real clients will stand still.
	FrozenClock bool
	// Cleared is the offset up to which the step clear has emptied a partition.
	Cleared map[Key]int64
	// MaxVersion, if set, gives the highest version at which brokers serve an API, or false if they do not.
	MaxVersion func(key int16) (int16, bool)

	resolver config.Resolver
}

// Date returns cluster time as a date.
func (e *Environment) Date() time.Time { return e.Start.Add(e.Queue.Now()) }

// NowMillis returns the date as records have it.
func (e *Environment) NowMillis() int64 { return e.Date().UnixMilli() }

// NoteChange moves LastChange up to the present.
func (e *Environment) NoteChange() { e.NoteChangeAt(e.Queue.Now()) }

// NoteChangeAt moves LastChange up to an instant.
func (e *Environment) NoteChangeAt(at clock.Time) { e.LastChange = max(e.LastChange, at) }
