package txn

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// The phases of a transactional id.
const (
	Empty          = kmsg.TransactionStateEmpty
	Ongoing        = kmsg.TransactionStateOngoing
	PrepareCommit  = kmsg.TransactionStatePrepareCommit
	PrepareAbort   = kmsg.TransactionStatePrepareAbort
	CompleteCommit = kmsg.TransactionStateCompleteCommit
	CompleteAbort  = kmsg.TransactionStateCompleteAbort
)

// Version is a version of the transaction protocol. Kafka calls version 1 by the number 0 on the wire.
type Version int16

// The versions. In the second, writes add their partitions, and each transaction has its own epoch.
const (
	Version1 Version = 0
	Version2 Version = 2
)

// lastEpoch is the last that a producer is given. One more is kept for fencing it.
const lastEpoch = math.MaxInt16 - 1

// Producer is a producer id and its epoch.
type Producer struct {
	ID    int64
	Epoch int16
}

// Nobody stands for no producer.
var Nobody = Producer{-1, -1}

// Partition names a partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

// State is what the log says of a transactional id. A change makes a new one.
//
// Invariants:
//   - Its slices are never modified, so a state that was handed out stays true of its time.
//   - Only a transaction that is ongoing or being ended has partitions.
type State struct {
	Producer Producer
	Phase    kmsg.TransactionState
	Timeout  time.Duration
	// Partitions is sorted, and empty once the transaction is complete.
	Partitions                   []Partition
	StartedMillis, UpdatedMillis int64

	version Version
	// previousID is the producer id before this change. nextID, unless -1, takes over on completion.
	previousID, nextID int64
	// retryEpoch is the epoch with which a producer may ask again for the bump it missed. It is not stored.
	retryEpoch int16
	// livedAtStart is when a real client's transaction began on the clients' clock, and otherwise -1.
	livedAtStart clock.Time
}

func (s State) ending() bool { return s.Phase == PrepareCommit || s.Phase == PrepareAbort }

func (s State) idle() bool { return s.Phase != Ongoing && !s.ending() }

func (s State) has(p Partition) bool {
	_, ok := slices.BinarySearchFunc(s.Partitions, p, comparePartitions)
	return ok
}

func comparePartitions(a, b Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

// Topics groups the partitions by topic.
func (s State) Topics() (topics []kmsg.TxnMetadataValueTopic) {
	for _, p := range s.Partitions {
		if n := len(topics); n == 0 || topics[n-1].Topic != p.Topic {
			topics = append(topics, kmsg.TxnMetadataValueTopic{Topic: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Index)
	}
	return topics
}

// livedTag is ksim's own tagged field, by which a new coordinator knows a real client's deadline.
// Kafka's readers pass over it.
const livedTag = 1000

// encode returns a tombstone for a nil state. It fails if the id is too long for the format.
func encode(id string, s *State, millis int64) (*batch.Batch, bool) {
	record := batch.Record{Timestamp: millis, Key: (&kmsg.TxnMetadataKey{TransactionalID: id}).AppendTo(nil)}
	if s != nil {
		value := kmsg.TxnMetadataValue{
			Version: 1, ProducerID: s.Producer.ID, ProducerEpoch: s.Producer.Epoch,
			TimeoutMillis: int32(s.Timeout.Milliseconds()), State: s.Phase, Topics: s.Topics(),
			LastUpdateTimestamp: s.UpdatedMillis, StartTimestamp: s.StartedMillis,
			PreviousProducerID: s.previousID, NextProducerID: s.nextID, ClientTransactionVersion: int16(s.version),
			NextProducerEpoch: -1,
		}
		if s.Phase != Empty && value.Topics == nil {
			value.Topics = []kmsg.TxnMetadataValueTopic{}
		}
		if s.Phase == Ongoing && s.livedAtStart >= 0 {
			value.UnknownTags.Set(livedTag, binary.BigEndian.AppendUint64(nil, uint64(s.livedAtStart)))
		}
		record.Value = value.AppendTo(nil)
	}
	return batch.Build(batch.Options{}, record), record.Key != nil
}

func decode(value kmsg.TxnMetadataValue) State {
	s := State{
		Producer: Producer{value.ProducerID, value.ProducerEpoch}, Phase: value.State,
		Timeout:       clock.Millis(value.TimeoutMillis),
		StartedMillis: value.StartTimestamp, UpdatedMillis: value.LastUpdateTimestamp,
		version:    Version(value.ClientTransactionVersion),
		previousID: value.PreviousProducerID, nextID: value.NextProducerID, retryEpoch: -1, livedAtStart: -1,
	}
	for _, t := range value.Topics {
		for _, index := range t.Partitions {
			s.Partitions = append(s.Partitions, Partition{t.Topic, index})
		}
	}
	slices.SortFunc(s.Partitions, comparePartitions)
	value.UnknownTags.Each(func(tag uint32, data []byte) {
		if tag == livedTag && len(data) == 8 {
			s.livedAtStart = clock.Time(binary.BigEndian.Uint64(data))
		}
	})
	return s
}

// States holds the state of each transactional id.
type States map[string]State

// IDs lists the transactional ids, sorted.
func (s States) IDs() []string { return slices.Sorted(maps.Keys(s)) }

// Replay reads a partition's log to its end, committed or not. It passes over records that no
// coordinator wrote.
func Replay(log []*batch.Batch) States {
	states := States{}
	for _, b := range log {
		for _, r := range b.StoredRecords() {
			var key kmsg.TxnMetadataKey
			var value kmsg.TxnMetadataValue
			switch {
			case b.IsControl() || key.ReadFrom(r.Key) != nil || key.Version != 0:
			case r.Value == nil:
				delete(states, key.TransactionalID)
			case value.ReadFrom(r.Value) == nil:
				states[key.TransactionalID] = decode(value)
			}
		}
	}
	return states
}
