package simclient

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/trace"
)

// Cluster is all that a client uses of a [core.Cluster]. The conformance tests put real Kafka behind it.
type Cluster interface {
	Now() clock.Time
	Date() time.Time
	Queue() *clock.Queue
	Record(trace.Event)
	Act(trace.Act)

	BrokerIDs() []int32
	Versions(broker int32, key int16) (versions release.Range, served bool)
	Dial(broker int32, peer core.Peer) (core.Line, error)
}
