package broker

import (
	"bytes"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/inspect"
)

// NoLeader is the leader of a partition that has none.
const NoLeader int32 = -1

// Broker describes a broker.
type Broker struct {
	ID int32
	// State is "running", "starting", "paused" or "down".
	State string
	// Fenced says that the controller has given it up, or not yet let it in.
	Fenced     bool
	DiskFailed bool
	Address    string
	// KafkaVersion is the release that it stands in for, such as "4.4".
	KafkaVersion string
}

// Partition describes a partition as the controller has decided it. Brokers may know less.
type Partition struct {
	Topic       string
	Partition   int32
	Leader      int32
	LeaderEpoch int32
	// Replicas is in order of preference. ISR and ELR, the eligible leader replicas, are sorted.
	Replicas []int32
	ISR      []int32
	ELR      []int32
	// The offsets are the leader's, or -1 if there is none.
	LogStart      int64
	HighWatermark int64
	LogEnd        int64
}

// Replica describes one broker's log of a partition.
type Replica struct {
	Broker        int32
	LogStart      int64
	HighWatermark int64
	LogEnd        int64
	// Flushed is the end of what would survive a power loss.
	Flushed int64
}

// Record is a record in a replica's log.
type Record struct {
	Offset      int64
	LeaderEpoch int32
	Timestamp   time.Time
	Key, Value  []byte
	Headers     []Header
	// Aborted says that the same log holds a marker which aborts the record's transaction.
	Aborted bool
	// Corrupt says that its batch fails its checksum in this log. Key and Value are as they were written.
	Corrupt bool
}

// Header is a header of a record.
type Header struct {
	Key   string
	Value []byte
}

// Parked describes a client's request that a broker has taken and not answered.
type Parked struct {
	Broker int32
	// API is a name such as "Produce".
	API      string
	ClientID string
	// Partitions are those that it waits on, such as "orders/0".
	Partitions []string
}

// view reads from the cluster. A name that is not there fails the test, or is logged.
func view[T any](c *Cluster, read func(*core.Cluster) (T, error)) (value T) {
	var err error
	c.server.Inspect(func(cluster *core.Cluster) { value, err = read(cluster) })
	_ = c.loudly(err)
	return value
}

// Now returns cluster time.
func (c *Cluster) Now() time.Time {
	return view(c, func(cluster *core.Cluster) (time.Time, error) { return cluster.Date(), nil })
}

// Brokers describes every broker, in order of id.
func (c *Cluster) Brokers() []Broker {
	return view(c, func(cluster *core.Cluster) (brokers []Broker, _ error) {
		for _, b := range cluster.Brokers() {
			brokers = append(brokers, Broker(b))
		}
		return brokers, nil
	})
}

// Partition describes a partition. As in every view, one that does not exist fails the test, and
// gives an empty value.
func (c *Cluster) Partition(topic string, partition int32) Partition {
	return view(c, func(cluster *core.Cluster) (Partition, error) {
		p, err := cluster.Partition(topic, partition)
		if err != nil {
			return Partition{Leader: NoLeader}, err
		}
		return partitionOf(p), nil
	})
}

func partitionOf(p core.PartitionView) Partition {
	if len(p.ISR) == 0 {
		p.ISR = nil
	}
	if len(p.ELR) == 0 {
		p.ELR = nil
	}
	return Partition(p)
}

// Leader returns a partition's leader, or NoLeader.
func (c *Cluster) Leader(topic string, partition int32) int32 {
	return c.Partition(topic, partition).Leader
}

// Followers returns a partition's replicas other than its leader.
func (c *Cluster) Followers(topic string, partition int32) []int32 {
	p := c.Partition(topic, partition)
	return slices.DeleteFunc(p.Replicas, func(id int32) bool { return id == p.Leader })
}

// Replica describes a broker's log of a partition, whether or not the broker runs.
func (c *Cluster) Replica(topic string, partition, broker int32) Replica {
	return view(c, func(cluster *core.Cluster) (Replica, error) {
		r, _, err := cluster.Replica(topic, partition, broker)
		return Replica(r), err
	})
}

// Records returns copies of the records in a broker's log of a partition, also those that are aborted
// or not yet committed. [Cluster.CommittedRecords] leaves those out.
func (c *Cluster) Records(topic string, partition, broker int32) []Record {
	var log core.ReplicaView
	batches := view(c, func(cluster *core.Cluster) (batches []*batch.Batch, err error) {
		log, batches, err = cluster.Replica(topic, partition, broker)
		return batches, err
	})
	return recordsOf(batches, log.LogStart)
}

// Values returns the values of Records as strings.
func (c *Cluster) Values(topic string, partition, broker int32) []string {
	return valuesOf(c.Records(topic, partition, broker))
}

// CommittedRecords returns copies of the records that a read_committed consumer gets from a partition:
// those below the last stable offset that are not aborted. While the partition has no leader, it looks
// at the replica that has committed most.
func (c *Cluster) CommittedRecords(topic string, partition int32) []Record {
	v := view(c, func(cluster *core.Cluster) (core.CommittedView, error) {
		return cluster.ReadCommitted(topic, partition)
	})
	return recordsOf(v.Batches, v.LogStart)
}

// CommittedValues returns the values of CommittedRecords as strings.
func (c *Cluster) CommittedValues(topic string, partition int32) []string {
	return valuesOf(c.CommittedRecords(topic, partition))
}

func recordsOf(batches []*batch.Batch, start int64) (records []Record) {
	aborted := batch.AbortedAmong(batches)
	for i, b := range batches {
		if b.IsControl() {
			continue
		}
		for _, r := range b.RecordsFrom(start) {
			record := recordOf(b, r)
			record.Aborted = aborted[i]
			records = append(records, record)
		}
	}
	return records
}

func recordOf(b *batch.Batch, r batch.Record) Record {
	record := Record{
		Offset: r.Offset, LeaderEpoch: b.LeaderEpoch(), Timestamp: time.UnixMilli(r.Timestamp),
		Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Corrupt: b.IsDamaged(),
	}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, Header{Key: h.Key, Value: bytes.Clone(h.Value)})
	}
	return record
}

func valuesOf(records []Record) (values []string) {
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return values
}

// Parked lists the requests that are waiting for their answer.
func (c *Cluster) Parked() []Parked {
	return view(c, func(cluster *core.Cluster) (parked []Parked, _ error) {
		for _, p := range cluster.Parked() {
			parked = append(parked, Parked(p))
		}
		return parked, nil
	})
}

// Status describes the cluster for a person, as the step `status` does.
func (c *Cluster) Status() string {
	return view(c, func(cluster *core.Cluster) (inspect.Status, error) { return inspect.StatusOf(cluster), nil }).String()
}

// Trace returns the latest events for a person, one to a line.
func (c *Cluster) Trace(events int) string {
	return view(c, func(cluster *core.Cluster) (string, error) {
		return inspect.RecentEvents(cluster, max(0, events)), nil
	})
}
