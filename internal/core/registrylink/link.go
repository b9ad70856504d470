// Package registrylink is a schema registry's way into the cluster: the topic that holds its state, and the faults
// that are injected into its requests.
package registrylink

import (
	"cmp"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/replication"
)

const (
	// Topic has one partition, and is compacted.
	Topic = "_schemas"
	// WriteTimeout is the default of kafkastore.timeout.ms.
	WriteTimeout = 500 * time.Millisecond

	mostReplicas = 3
)

// Open builds a registry on a link. The package that has one sets it when it is initialised, as a database driver
// does, so it is nil in a program that links no schema library.
var Open func(*Link) serde.Registry

// Link serves one registry. It reads and writes on the topic's leader without a connection, so the audit does not take
// the registry for a client.
type Link struct {
	Nodes      *node.Set
	Controller *controller.Controller
	Record     func(trace.Event)
	Injector

	// read is how far Unread has come.
	read struct {
		topic  metadata.TopicID
		offset int64
	}
}

// CreateTopic does nothing if the topic exists.
func (l *Link) CreateTopic() *code.Error {
	image := l.Controller.Image()
	if image.Topic(Topic) != nil {
		return nil
	}
	if !l.Nodes.Controller.Running() {
		return code.Errorf(code.RequestTimedOut, "the controller is not running")
	}
	_, err := l.Controller.CreateTopic(controller.TopicSpec{
		Name: Topic, Partitions: 1, Factor: int16(min(len(image.Brokers), mostReplicas)), OutOfTurn: true,
		Config: config.Values{"cleanup.policy": "compact"},
	}, false)
	return err
}

// leader returns nil unless one is running.
func (l *Link) leader() *node.Replica {
	topic := l.Controller.Image().Topic(Topic)
	if topic == nil {
		return nil
	}
	part := l.Nodes.Stored(topic.Partitions[0].Leader, node.Key{TopicID: topic.ID})
	if part == nil || part.CheckLeading(node.AnyEpoch) != code.None || part.Proc.Scope.Paused() {
		return nil
	}
	return part
}

// Unread returns the records that were committed since the last call. If the topic has lost some that were read, it
// goes on from what is now the end.
func (l *Link) Unread() (records []batch.Record) {
	topic := l.Controller.Image().Topic(Topic)
	if topic == nil {
		return nil
	}
	log := l.Nodes.ReadableLog(node.Key{TopicID: topic.ID}, topic.Partitions[0])
	if log == nil {
		return nil
	}
	if l.read.topic != topic.ID {
		l.read.topic, l.read.offset = topic.ID, 0
	}
	if l.leader() != nil {
		l.read.offset = min(l.read.offset, log.End())
	}
	for _, b := range log.From(l.read.offset) {
		if b.Last >= log.LastStable() {
			break
		}
		if !b.IsControl() && !log.Aborted(b) {
			records = append(records, b.RecordsFrom(l.read.offset)...)
		}
		l.read.offset = b.Last + 1
	}
	return records
}

// InDoubt reports whether the leader holds records that may yet be committed, such as those of a write that timed out.
func (l *Link) InDoubt() bool {
	part := l.leader()
	return part != nil && part.Log.HighWatermark() < part.Log.End()
}

// Append writes records as one batch, with acks=all and no retry. It calls done once, within WriteTimeout.
func (l *Link) Append(records []batch.Record, done func(refusal *code.Error)) {
	env, answered := l.Nodes.Env, false
	answer := func(refusal *code.Error) {
		if !answered {
			answered = true
			done(refusal)
		}
	}
	// The leader's own timer would die with it.
	timer := env.Queue.After(nil, WriteTimeout, func() { answer(&code.Error{Code: code.RequestTimedOut}) })
	l.send(records, func(refusal *code.Error) {
		timer.Stop()
		answer(refusal)
	})
}

// send does not answer if no leader is running.
func (l *Link) send(records []batch.Record, answer func(*code.Error)) {
	part, now := l.leader(), l.Nodes.Env.NowMillis()
	if part == nil {
		return
	}
	for i := range records {
		records[i].Offset, records[i].Timestamp = int64(i), now
	}
	in := batch.Inspect(batch.Build(batch.Options{}, records...).Bytes)
	refusal, _ := replication.Prepare(&in, part.Log.Config, now)
	if refusal = cmp.Or(refusal, part.Proc.MakeRoom(len(in.Batch.Bytes))); refusal != nil {
		answer(refusal)
		return
	}
	part.AppendReplicated(in.Batch, WriteTimeout, func(outcome int16) {
		if outcome == code.None {
			answer(nil)
		} else {
			answer(&code.Error{Code: outcome})
		}
	})
}

// Note puts what the registry did into the trace.
func (l *Link) Note(text string) {
	l.Record(trace.Event{Kind: trace.Client, Topic: "schema registry", Note: text})
}

// ClusterID returns Kafka's.
func (l *Link) ClusterID() string { return l.Nodes.Env.ClusterID }
