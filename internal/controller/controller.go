// Package controller owns the cluster's metadata: it registers and fences brokers, elects leaders,
// commits ISR changes and creates topics. It is always up, and brokers reach it over links.
package controller

import (
	"math/rand/v2"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

// Decision is a change to one partition, with its reason.
type Decision struct {
	Topic     *metadata.Topic
	Index     int32
	Old, Next *metadata.Partition
	Basis     isr.Basis
	Why       string
}

// Listener hears what the controller does.
type Listener interface {
	// Publish is given every delta, in order.
	Publish(*metadata.Delta)
	// Decided is called for each changed partition, before its delta is published.
	Decided(Decision)
	// BrokerChanged tells of a change in a registration, in words that follow "broker N".
	BrokerChanged(id int32, what string)
}

// Options configure a Controller.
type Options struct {
	Queue           *clock.Queue
	Random          *rand.Rand
	Static          config.Values
	Listener        Listener
	SessionTimeout  time.Duration
	ELR             bool
	FirstProducerID int64
	// TopicSettings is the catalog of an older release, or nil.
	TopicSettings *config.Catalog
}

// Controller is the one controller of a cluster.
type Controller struct {
	Options
	image    *metadata.Image
	pending  []metadata.Change
	sessions map[int32]*session

	nextProducerID int64
	partitions     int // in all topics
	topicsCreated  int
	// foldedNames finds a topic by its name with every dot read as an underscore.
	foldedNames map[string]string
	// changesWhenGrown is how often a topic's partitions had changed when the last ones were added.
	changesWhenGrown map[metadata.TopicID]int

	preferredCheck, uncleanCheck *clock.Ticker
}

// New returns the controller of a cluster that has no brokers yet.
func New(options Options) *Controller {
	c := &Controller{
		Options: options, image: metadata.NewImage(), nextProducerID: options.FirstProducerID,
		sessions: map[int32]*session{}, foldedNames: map[string]string{}, changesWhenGrown: map[metadata.TopicID]int{},
	}
	static := config.Levels{Static: c.Static}
	c.preferredCheck = c.Queue.NewTicker(nil, clock.Millis(1000*min(static.BrokerValue("leader.imbalance.check.interval.seconds").Int(), 1<<40)), c.restorePreferredLeaders)
	c.uncleanCheck = c.Queue.NewTicker(nil, static.BrokerValue("unclean.leader.election.interval.ms").Millis(), c.electLeaderless)
	if c.ELR {
		// With ELR, Kafka pins the minimum at cluster level, so that all brokers agree on it.
		c.image.ClusterConfig = config.Values{"min.insync.replicas": string(static.BrokerValue("min.insync.replicas"))}
	}
	return c
}

// Image returns the controller's own metadata, which the caller must not modify.
func (c *Controller) Image() *metadata.Image { return c.image }

// Levels returns the settings that apply to a topic, or with nil to the cluster.
func (c *Controller) Levels(topic *metadata.Topic) config.Levels {
	levels := config.Levels{Cluster: c.image.ClusterConfig, Static: c.Static}
	if topic != nil {
		levels.Topic = topic.Config
	}
	return levels
}

// ProducerIDBlock is how many producer ids a broker gets at a time.
const ProducerIDBlock = 1000

// AllocateProducerIDs returns the first id of a fresh block.
func (c *Controller) AllocateProducerIDs() int64 {
	c.nextProducerID += ProducerIDBlock
	return c.nextProducerID - ProducerIDBlock
}

// record applies a change at once, so that the rest of the decision sees it.
func (c *Controller) record(change metadata.Change) {
	change.Apply(c.image)
	c.pending = append(c.pending, change)
}

// commit publishes what was recorded.
func (c *Controller) commit() {
	if len(c.pending) == 0 {
		return
	}
	c.image.Offset++
	delta := &metadata.Delta{Offset: c.image.Offset, Changes: c.pending}
	c.pending = nil
	c.preferredCheck.Wake()
	c.uncleanCheck.Wake()
	c.Listener.Publish(delta)
}
