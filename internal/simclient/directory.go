package simclient

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

const (
	metadataMaxAge = 5 * time.Minute
	// metadataPatience is how long a silent broker is waited for before another is asked too.
	metadataPatience = time.Second
)

// directory is the client's own, possibly stale, idea of the cluster.
type directory struct {
	brokers  []int32
	rotation int
	// addresses may be nil.
	addresses *addressBook
	topics    []*topic
	// lookup is the request for those topics, which is sent again and again.
	lookup *kmsg.MetadataRequest

	// stale asks for one attempt to refresh. Work that is stuck sets it again on each turn.
	stale       bool
	refreshing  backoff
	refreshedAt clock.Time
}

type topic struct {
	name string
	id   metadata.TopicID
	// refusal is why the last answer had no partitions.
	refusal int16
	leaders []leader // by partition
	// turn counts the records without a key, which go to the partitions in turn.
	turn int
}

type leader struct{ broker, epoch int32 }

// topic returns what is known of a topic, and includes it in refreshes from now on.
func (c *client) topic(name string) *topic {
	for _, t := range c.topics {
		if t.name == name {
			return t
		}
	}
	t := &topic{name: name}
	c.topics, c.lookup, c.refreshing = append(c.topics, t), nil, backoff{}
	return t
}

// leaderLink returns an open connection to a partition's leader, or nil and what is in the way.
func (c *client) leaderLink(t *topic, partition int32) (*link, int16) {
	c.stale = c.stale || c.now()-c.refreshedAt >= metadataMaxAge
	obstacle := code.UnknownTopicOrPartition
	if int(partition) < len(t.leaders) {
		obstacle = code.LeaderNotAvailable
		if broker := t.leaders[partition].broker; broker != metadata.NoBroker {
			if l := c.linkTo(broker, false); l.open() {
				return l, code.None
			}
			obstacle = code.NetworkException
		}
	}
	c.stale = true
	return nil, obstacle
}

func (c *client) refresh() {
	if !c.stale || !c.reached(c.refreshing.until) {
		return
	}
	c.stale = false
	l := c.anyLink()
	if l == nil {
		return
	}
	if c.lookup == nil {
		c.lookup = &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true,
			Topics: make([]kmsg.MetadataRequestTopic, len(c.topics))}
		for i, t := range c.topics {
			c.lookup.Topics[i].Topic = &t.name
		}
	}
	c.refreshing.until = c.now() + metadataPatience
	c.wakeAt(c.refreshing.until)
	l.send(c.lookup, c.requestTimeout, (*refresher)(c))
}

type refresher client

func (r *refresher) receive(reply core.Reply, failure int16) {
	c := (*client)(r)
	if failure == code.None && c.learn(reply.Body.(*kmsg.MetadataResponse)) {
		c.refreshing = backoff{}
	}
	c.refreshing.fail(c.now(), retryBackoff)
}

// learn reports whether the response had news.
func (c *client) learn(response *kmsg.MetadataResponse) (news bool) {
	c.refreshedAt, c.stale = c.now(), false
	c.addresses.learn(response.Brokers)
	if len(response.Brokers) > 0 {
		c.brokers = c.brokers[:0]
		for i := range response.Brokers {
			c.brokers = append(c.brokers, response.Brokers[i].NodeID)
		}
	}
	for i := range response.Topics {
		answer := &response.Topics[i]
		t := c.topic(*answer.Topic)
		if t.refusal = answer.ErrorCode; t.refusal != code.None || t.id != answer.TopicID {
			t.id, t.leaders = answer.TopicID, nil
		}
		if missing := len(answer.Partitions) - len(t.leaders); missing > 0 {
			t.leaders = append(t.leaders, slices.Repeat([]leader{{metadata.NoBroker, -1}}, missing)...)
		}
		for j := range answer.Partitions {
			p := &answer.Partitions[j]
			news = t.follow(p.Partition, leader{p.Leader, p.LeaderEpoch}) || news
		}
	}
	return news
}

// isNewer tells a leader hint that is worth a retry at once. Two stale brokers can name each other in one epoch.
func (t *topic) isNewer(partition, epoch int32) bool {
	return int(partition) < len(t.leaders) && epoch > t.leaders[partition].epoch
}

// follow takes a new leader, unless it is older than the one that is known.
func (t *topic) follow(partition int32, l leader) (news bool) {
	if int(partition) >= len(t.leaders) || l.epoch < t.leaders[partition].epoch || l == t.leaders[partition] {
		return false
	}
	t.leaders[partition] = l
	return true
}
