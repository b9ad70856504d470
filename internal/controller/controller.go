// Package controller owns the cluster's metadata: it registers and fences brokers, elects leaders,
// commits ISR changes and creates topics. Brokers reach it over links.
package controller

import (
	"math/rand/v2"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
	"github.com/ksim/ksim/internal/release"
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
	Queue *clock.Queue
	// Start is the date at which the queue's time began.
	Start time.Time
	// Scope holds back the controller's timers while it is paused, and stops them when it ends.
	Scope           *clock.Scope
	Random          *rand.Rand
	Static          config.Values
	Listener        Listener
	SessionTimeout  time.Duration
	FirstProducerID int64
	// FirstLeaderEpoch is that of each new partition.
	FirstLeaderEpoch int32
	// Kafka is the release whose levels of the features a new cluster has.
	Kafka *release.Release
}

// Controller is the one controller of a cluster.
//
// Invariants, between calls:
//   - Whatever must survive a restart is in durable. Restore rebuilds the other fields from it, or starts them afresh.
//   - The image changes only through record, and pending is empty: a broker that applies every published delta has
//     the same image.
//   - A partition's leader is in its ISR and can serve. Its ISR and ELR have no broker in common.
//   - There is a session for exactly the registered brokers.
type Controller struct {
	Options
	durable Durable

	index                        topicIndex
	policies                     map[*metadata.Topic]Policy // worked out since a setting last changed
	pending                      []metadata.Change          // recorded, and not yet published
	mutations                    quota.Accounts[quota.Client, quota.Bucket]
	sessions                     map[int32]*session
	preferredCheck, uncleanCheck *clock.Ticker
	tokenCheck                   *clock.Ticker // nil without a secret for tokens
}

// New returns the controller of a cluster that has no brokers yet.
func New(options Options) *Controller { return start(options, newDurable(options)) }

func start(options Options, durable Durable) *Controller {
	c := &Controller{Options: options, durable: durable}
	c.boot()
	return c
}

// boot sets up what a process has of its own. Each unfenced broker gets a whole session, as after a failover in Kafka.
func (c *Controller) boot() {
	c.index, c.sessions = topicIndex{foldedNames: map[string]string{}}, map[int32]*session{}
	c.policies = map[*metadata.Topic]Policy{}
	setting := config.Levels{Static: c.Static}.BrokerValue
	preferredEvery := clock.Millis(1000 * min(setting("leader.imbalance.check.interval.seconds").Int(), 1<<40))
	uncleanEvery := setting("unclean.leader.election.interval.ms").Millis()
	c.preferredCheck = c.Queue.NewTicker(c.Scope, preferredEvery, c.restorePreferredLeaders)
	c.uncleanCheck = c.Queue.NewTicker(c.Scope, uncleanEvery, c.electLeaderless)
	c.startTokenCheck()
	for _, topic := range c.Image().Topics() {
		c.index.add(topic)
	}
	for _, b := range c.Image().Brokers {
		if s := c.openSession(b.ID); !b.Fenced {
			s.expiry.Reset(c.SessionTimeout)
		}
	}
}

// State is "running", "paused" or "down".
func (c *Controller) State() string {
	switch {
	case c.Scope.Ended():
		return "down"
	case c.Scope.Paused():
		return "paused"
	}
	return "running"
}

// Pause holds back the controller's timers until its scope resumes.
func (c *Controller) Pause() {
	// A beat that falls into the pause runs when that ends, so none may be slept through.
	c.wakeChecks()
	if c.tokenCheck != nil {
		c.tokenCheck.WakeAt(c.Queue.Now())
	}
	c.Scope.Pause()
}

// Image returns the controller's own metadata, which the caller must not modify.
func (c *Controller) Image() *metadata.Image { return c.durable.Image }

// Levels returns the settings that apply to a topic, or with nil to the cluster.
func (c *Controller) Levels(topic *metadata.Topic) config.Levels {
	levels := config.Levels{Cluster: c.Image().ClusterConfig, Static: c.Static}
	if topic != nil {
		levels.Topic = topic.Config
	}
	return levels
}

// ProducerIDBlock is how many producer ids a broker gets at a time.
const ProducerIDBlock = 1000

// AllocateProducerIDs returns the first id of a fresh block.
func (c *Controller) AllocateProducerIDs() int64 {
	c.durable.NextProducerID += ProducerIDBlock
	return c.durable.NextProducerID - ProducerIDBlock
}

// record applies a change at once, so that the rest of the decision sees it.
func (c *Controller) record(change metadata.Change) {
	switch change.Apply(c.Image()); change.(type) {
	case metadata.SetTopicConfig, metadata.SetBrokerConfig, metadata.RemoveTopic:
		clear(c.policies)
	}
	c.pending = append(c.pending, change)
}

// commit publishes what was recorded.
func (c *Controller) commit() {
	if len(c.pending) == 0 {
		return
	}
	c.Image().Offset++
	delta := &metadata.Delta{Offset: c.Image().Offset, Changes: c.pending}
	c.pending = nil
	c.wakeChecks()
	c.Listener.Publish(delta)
}

// wakeChecks makes the periodic elections run at their next time. They rest while the metadata stays the same.
func (c *Controller) wakeChecks() {
	c.preferredCheck.Wake()
	c.uncleanCheck.Wake()
}
