package broker

import (
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Corrupt damages the leader's copy of the batch at an offset, so that it fails its checksum.
func (c *Cluster) Corrupt(topic string, partition int32, offset int64) error {
	return c.do("corrupt", partitionWord(topic, partition), grammar.Word(offset))
}

// CorruptReplica is Corrupt for the copy on a broker, which may be down.
func (c *Cluster) CorruptReplica(topic string, partition, broker int32, offset int64) error {
	return c.do("corrupt", partitionWord(topic, partition), grammar.Word(offset), grammar.Option("broker", broker))
}

// FillDisk makes brokers halt at their next write, and keeps them from starting. See [faults.FillDisk].
func (c *Cluster) FillDisk(brokers ...int32) *Fault {
	return c.Apply(faults.FillDisk{Brokers: brokers})
}

// SlowDisk makes each of a broker's appends take some cluster time. See [faults.SlowDisk].
func (c *Cluster) SlowDisk(broker int32, takes time.Duration) *Fault {
	return c.Apply(faults.SlowDisk{Brokers: []int32{broker}, Takes: takes})
}

// Skew sets a broker's wall clock ahead or, with a negative duration, behind. See [faults.Skew].
func (c *Cluster) Skew(broker int32, by time.Duration) *Fault {
	return c.Apply(faults.Skew{Brokers: []int32{broker}, By: by})
}
