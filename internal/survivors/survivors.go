// Package survivors takes the consumers that outlive a reset to the start of the new logs.
//
// Offsets start again, and a Fetch need not say which log it means. On a new connection, an old consumer therefore
// looks just like a new one that has sought to its offset. Only the connection that it had tells them apart, so that
// one stays open, and this package answers the requests on it that refer to the old logs. Strays does what it can for
// those that have lost theirs.
package survivors

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// rejoinLimit is how long the cluster waits for consumers that may be dead: Kafka's default session. A live one is
// back after its next heartbeat or retry.
const rejoinLimit = 45 * time.Second

type partition struct {
	topic string
	index int32
}

type groupPartition struct {
	group string
	partition
}

// Clients holds the survivors of the latest reset, by client id.
type Clients map[string]*client

// client is all the consumers with one client id.
type client struct {
	id string
	// fetchers counts the open connections on which they fetched before the reset.
	fetchers int
	// oldNames holds the topics that they may still know by an old id.
	oldNames map[metadata.TopicID]string
	// members counts them by group, until all have joined again or rejoinBy has passed.
	members  map[string]int
	rejoinBy time.Time
	// assigned holds what those members had, until they have asked where to go on.
	assigned map[groupPartition]bool
	// refused holds the latest refusal of each partition, until a leader has been asked where to go on.
	refused map[partition]refusal
}

// Connection follows one connection. The zero value needs only its Broker.
type Connection struct {
	Broker   int32
	clientID string
	// group is that of its latest OffsetFetch, which an old version's response does not name.
	group string
	// asked holds the offset of its latest fetch of each partition in the present cluster.
	asked map[askedKey]int64
	// client is nil unless it has outlived a reset. fetcher says that it counts among that one's fetchers.
	client  *client
	fetcher bool
	stale   map[partition]*position
}

type askedKey struct {
	topic metadata.TopicID
	index int32
}

// Note is told of each request that goes to a cluster.
func (c *Connection) Note(cluster *core.Cluster, clientID string, request kmsg.Request) {
	c.clientID = clientID
	switch req := request.(type) {
	case *kmsg.OffsetFetchRequest:
		c.group = req.Group
	case *kmsg.FetchRequest:
		c.noteFetch(cluster, req)
	}
}

func (c *Connection) noteFetch(cluster *core.Cluster, fetch *kmsg.FetchRequest) {
	if c.asked == nil {
		c.asked = map[askedKey]int64{}
	}
	for i := range fetch.Topics {
		t := &fetch.Topics[i]
		topic := cluster.Metadata().Topic(t.Topic)
		if t.Topic == "" {
			topic = cluster.Metadata().TopicByID(t.TopicID)
		}
		for j := range t.Partitions {
			if p := &t.Partitions[j]; topic.Partition(p.Partition) != nil {
				c.asked[askedKey{topic.ID, p.Partition}] = p.FetchOffset
			}
		}
	}
}

// Close says that the connection has ended.
func (c *Connection) Close() {
	if c.fetcher {
		c.client.fetchers--
	}
	c.client, c.fetcher = nil, false
}

// Survives reports whether Outlive has chosen the connection to stay open.
func (c *Connection) Survives() bool { return c.client != nil }

// Outlive chooses the connections that stay open when a cluster ends: all those of a client id that has fetched. If it
// lost any, a consumer would look for leaders anew, and could go to one with its old offsets.
func Outlive(old *core.Cluster, open []*Connection, now time.Time) Clients {
	byID := map[string][]*Connection{}
	for _, c := range open {
		byID[c.clientID] = append(byID[c.clientID], c)
	}
	clients := Clients{}
	var groups []core.GroupView
	for id, connections := range byID {
		if !slices.ContainsFunc(connections, func(c *Connection) bool { return c.fetcher || len(c.asked) > 0 }) {
			for _, c := range connections {
				c.Close()
			}
			continue
		}
		if groups == nil {
			groups = old.Groups()
		}
		next := &client{
			id: id, oldNames: map[metadata.TopicID]string{}, members: membersOf(groups, id),
			rejoinBy: now.Add(rejoinLimit), assigned: map[groupPartition]bool{},
		}
		next.noteAssignments(groups)
		for _, c := range connections {
			if c.client != nil {
				next.inherit(c.client, old, now)
			}
			next.adopt(c, old)
		}
		next.dropNeedless(connections)
		clients[id] = next
	}
	return clients
}

func membersOf(groups []core.GroupView, clientID string) map[string]int {
	counts := map[string]int{}
	for _, g := range groups {
		for _, m := range g.Members {
			if m.ClientID == clientID && !g.IsShare {
				counts[g.Group]++
			}
		}
	}
	return counts
}

func (c *client) noteAssignments(groups []core.GroupView) {
	for _, g := range groups {
		for _, m := range g.Members {
			if m.ClientID != c.id || g.IsShare {
				continue
			}
			for topic, indexes := range m.Assigned {
				for _, index := range indexes {
					c.assigned[groupPartition{g.Group, partition{topic, index}}] = true
				}
			}
		}
	}
}

// inherit takes over what is left from the reset before, since a consumer can sleep through several.
func (c *client) inherit(earlier *client, old *core.Cluster, now time.Time) {
	maps.Copy(c.oldNames, earlier.oldNames)
	maps.Copy(c.assigned, earlier.assigned)
	c.refused = earlier.refused
	if earlier.awaitsMembers(old, now) {
		for group, n := range earlier.members {
			c.members[group] = max(c.members[group], n)
		}
	}
}

// adopt turns what a connection has asked for into positions.
func (c *client) adopt(conn *Connection, old *core.Cluster) {
	if conn.fetcher = conn.fetcher || len(conn.asked) > 0; conn.fetcher {
		c.fetchers++
	}
	if conn.stale == nil {
		conn.stale = map[partition]*position{}
	}
	for p, at := range conn.positions(old) {
		c.oldNames[old.Metadata().Topic(p.topic).ID], conn.stale[p] = p.topic, at
	}
	conn.client, conn.asked = c, nil
}

// positions says where the consumer may stand in each log that it has asked for. It may have been sent all that came
// after.
func (c *Connection) positions(cluster *core.Cluster) map[partition]*position {
	positions := map[partition]*position{}
	for key, offset := range c.asked {
		if topic := cluster.Metadata().TopicByID(key.topic); topic != nil {
			view, _ := cluster.Partition(topic.Name, key.index) // it exists
			positions[partition{topic.Name, key.index}] = &position{
				least: offset, most: max(offset, view.LogEnd), atLeader: view.Leader == c.Broker,
			}
		}
	}
	return positions
}

// dropNeedless drops the positions that no consumer will come back with, lest one meet them by chance: those at a
// broker that it has left for the leader, and those of members, which ask their group where to go on.
func (c *client) dropNeedless(connections []*Connection) {
	atLeader, members := map[partition]int{}, map[partition]int{}
	for _, conn := range connections {
		for p, at := range conn.stale {
			if at.atLeader {
				atLeader[p]++
			}
		}
	}
	for p := range c.assigned {
		members[p.partition]++
	}
	for _, conn := range connections {
		maps.DeleteFunc(conn.stale, func(p partition, at *position) bool {
			return atLeader[p] > 0 && !at.atLeader || max(atLeader[p], 1) <= members[p]
		})
	}
}

// awaitsMembers reports whether a member has yet to join again. What it read before that, it would read twice.
func (c *client) awaitsMembers(cluster *core.Cluster, now time.Time) bool {
	if len(c.members) == 0 {
		return false
	}
	joined := membersOf(cluster.Groups(), c.id)
	maps.DeleteFunc(c.members, func(group string, n int) bool { return joined[group] >= n || now.After(c.rejoinBy) })
	return len(c.members) > 0
}
