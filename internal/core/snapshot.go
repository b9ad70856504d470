package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/replication"
)

// Snapshot is all that outlasts a restart of a whole cluster. Once it is sealed it never changes, and any number of
// clusters can start from it at once. They share its batches.
type Snapshot struct {
	ClusterID string
	// Brokers, KafkaVersion and Settings are the options with which the cluster began.
	Brokers      int
	KafkaVersion string
	Settings     config.Values
	// LastBrokerID counts removed brokers too.
	LastBrokerID int32
	Clock        Clock
	Controller   controller.Durable
	Disks        []node.Disk // by broker

	stocks map[node.Key]ledger.Stock
	origin origin
}

// origin is what a restored cluster remembers of its snapshot. It is zero in any other.
type origin struct {
	image *metadata.Image
	// ends are those of the leaders' logs.
	ends map[node.Key]int64
}

// Clock is where a cluster's clocks stand.
type Clock struct {
	Date time.Time
	// Ahead is how far that is ahead of real clients' date, and Lived the time that they have lived through.
	Ahead, Lived time.Duration
}

// longestCatchUp is the age from which a snapshot's clock goes on where it stopped. Otherwise retention would empty a
// snapshot a week after it was taken.
const longestCatchUp = time.Hour

// resume returns the date at which a restored cluster begins, which is never before the saved one.
func (k Clock) resume(now time.Time, always bool) time.Time {
	if behind := now.Add(k.Ahead).Sub(k.Date); behind > 0 && (always || behind <= longestCatchUp) {
		return now.Add(k.Ahead)
	}
	return k.Date
}

// Clock returns the cluster's.
func (c *timekeeper) Clock() Clock {
	return Clock{Date: c.Date().Round(0), Ahead: c.env.Skipped, Lived: c.env.ClientQueue.Now()}
}

// Snapshot returns the cluster's durable state. It copies no records.
func (c *Cluster) Snapshot() *Snapshot {
	s := c.SnapshotWithoutLogs()
	for i, n := range c.views.nodes.All() {
		s.Disks[i].Replicas = n.StoredReplicas()
	}
	s.Seal()
	return s
}

// SnapshotWithoutLogs is for a store that follows the logs one by one.
func (c *Cluster) SnapshotWithoutLogs() *Snapshot {
	s := &Snapshot{
		ClusterID: c.env.ClusterID, Brokers: c.options.Brokers, KafkaVersion: c.options.KafkaVersion,
		Settings: c.options.Settings, LastBrokerID: c.lastID, Clock: c.Clock(), Controller: c.controller.Snapshot(),
	}
	for _, n := range c.views.nodes.All() {
		s.Disks = append(s.Disks, n.Disk())
	}
	return s
}

// StoredReplica returns what a broker's disk has of a partition, or nil. The caller must not modify it.
func (c *views) StoredReplica(broker int32, key node.Key) *node.Replica {
	return c.nodes.Stored(broker, key)
}

// NextProducerID grows with each block of ids that is given out, which is no change of the metadata.
func (c *views) NextProducerID() int64 { return c.controller.NextProducerID() }

// Seal does once the work that would otherwise slow each start.
func (s *Snapshot) Seal() {
	image := s.Controller.Image
	image.Topics() // sorts them, which is a write
	best, corrupted := map[node.Key]*replication.Log{}, map[node.Key]bool{}
	for _, d := range s.Disks {
		for _, r := range d.Replicas {
			if slices.ContainsFunc(r.Log.Batches(), (*batch.Batch).IsDamaged) {
				corrupted[r.Key] = true
			}
			state, other := image.TopicByID(r.Key.TopicID).Partition(r.Key.Index), best[r.Key]
			switch {
			case state == nil || metadata.IsInternal(r.Topic):
			case state.Leader == d.Broker,
				state.Leader == metadata.NoBroker && (other == nil || other.HighWatermark() < r.Log.HighWatermark()):
				best[r.Key] = r.Log
			}
		}
	}
	s.stocks = make(map[node.Key]ledger.Stock, len(best))
	s.origin = origin{image, make(map[node.Key]int64, len(best))}
	for key, log := range best {
		stock := ledger.TakeStock(log, log.LastStable())
		stock.Corrupted = corrupted[key]
		s.stocks[key], s.origin.ends[key] = stock, log.End()
	}
}

// TakeShape gives the options the brokers, the release and the settings of a saved cluster. Their own settings win.
func (o *Options) TakeShape(s *Snapshot) error {
	if o.Sized && o.Brokers != s.Brokers && o.Brokers != len(s.Disks) {
		return fmt.Errorf("the saved cluster has %d brokers, not %d; leave the number out, "+
			"and change it with the steps add-broker and remove-broker", len(s.Disks), o.Brokers)
	}
	if o.KafkaVersion != "" {
		asked, err := release.Find(o.KafkaVersion)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(s.Disks, func(d node.Disk) bool { return d.Kafka != asked.Name }); i >= 0 &&
			asked.Name != s.KafkaVersion {
			return fmt.Errorf("the saved cluster stands in for Kafka %s, not %s; leave the version out",
				s.Disks[i].Kafka, asked.Name)
		}
	}
	for _, d := range s.Disks {
		key := fmt.Sprint(d.Broker, ":", config.ReleaseOption)
		version, given := o.Settings[key]
		if asked, err := release.Find(version); given && err == nil && asked.Name != d.Kafka && version != s.Settings[key] {
			return fmt.Errorf("the saved broker %d stands in for Kafka %s, not %s; leave %s out, and use the step upgrade",
				d.Broker, d.Kafka, asked.Name, key)
		}
	}
	o.FromZero = o.FromZero || s.Disks[0].Broker == 0
	o.Brokers, o.Sized, o.KafkaVersion = s.Brokers, false, s.KafkaVersion
	if !o.AllSettings {
		o.Settings = merged(s.Settings, o.Settings)
	}
	return nil
}

// restoreController sets the clocks too, as the controller's timers go by them.
func (p *parts) restoreController(options *Options, own controller.Options) *controller.Controller {
	s := options.From
	p.env.ClusterID, p.env.Start = s.ClusterID, s.Clock.resume(options.Start, options.Resumes)
	p.env.Skipped, own.Start = p.env.Start.Sub(options.Start), p.env.Start
	p.env.ClientQueue.AdvanceTo(s.Clock.Lived)
	durable := s.Controller
	durable.NextProducerID = max(durable.NextProducerID, options.FirstProducerID)
	return controller.Restore(own, durable)
}

// restoreBrokers starts every saved broker, also one that was down.
func (c *Cluster) restoreBrokers() error {
	s := c.options.From
	for i := range s.Disks {
		c.lastID = s.Disks[i].Broker - 1
		kafka, err := release.Find(s.Disks[i].Kafka)
		if err != nil {
			return err
		}
		if _, err := c.addNode(kafka, &s.Disks[i]); err != nil {
			return err
		}
	}
	c.lastID, c.skippedBefore = s.LastBrokerID, c.env.Skipped
	c.observer.Restored(s.stocks, c.options.Resumes)
	c.controller.Reopen(func(b *metadata.Broker) bool {
		n := c.views.nodes.Find(b.ID)
		return n != nil && n.CleanEpoch == b.Epoch
	}, c.options.Replaces)
	// They would keep records in memory that retention deletes.
	c.restored, c.options.From, c.options.Replaces = s.origin, nil, nil
	c.Run()
	// With ELR the minimum is pinned at cluster level, where it would hide a new start-up setting.
	const minISR = "min.insync.replicas"
	if value := c.options.Settings[minISR]; value != s.Settings[minISR] && c.Metadata().ClusterConfig[minISR] != "" {
		return c.SetBrokerSettings(config.Values{minISR: cmp.Or(value, "1")})
	}
	return nil
}

// WasRestored reports whether the cluster has begun with a topic, and still has it.
func (c *Cluster) WasRestored(topic string) bool {
	t := c.Metadata().Topic(topic)
	return t != nil && c.restored.image != nil && c.restored.image.TopicByID(t.ID) != nil
}

// RestoredEnd returns the offset below which a partition's records came with saved state.
func (c *Cluster) RestoredEnd(topic string, index int32) int64 {
	if t := c.Metadata().Topic(topic); t != nil {
		return c.restored.ends[node.Key{TopicID: t.ID, Index: index}]
	}
	return 0
}

// NoticeIfOther tells the user if a restored topic is not as they have asked for it. Zero asks for no number.
func (c *Cluster) NoticeIfOther(name string, partitions int32, replicas int, settings config.Values) {
	t := c.Metadata().Topic(name)
	if partitions != 0 && int(partitions) != len(t.Partitions) ||
		replicas != 0 && replicas != len(t.Partitions[0].Replicas) || !maps.Equal(merged(t.Config, settings), t.Config) {
		c.Tell("the saved topic " + name + " keeps its partitions, replicas and settings, " +
			"which are not those that are asked for; the step set changes settings")
	}
}
