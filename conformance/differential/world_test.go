//go:build differential

package differential

import (
	"fmt"
	"hash/crc32"
)

// Where the one partition of each internal topic lives.
const (
	groupCoordinator int32 = 1
	txnCoordinator   int32 = 2
	shareCoordinator int32 = 3
)

// longMillis is a timeout that no sequence lives to see.
const longMillis = 120_000

// world is what a client knows from one cluster's answers to a sequence.
type world struct {
	prefix string
	// standing topics outlive sequences. Nobody writes to them.
	standing []topic
	own      topic
	ends     map[int32]int64 // of the own topic's partitions
	session  fetchSession
	reporter reporter

	producers []*producer
	members   []*member
	sharers   []*sharer
	// leader is the classic group's last leader, and modern says that the group has met KIP-848.
	leader string
	modern bool
	// firstSharer is the first member of a share group, and hasRivals says that another has come.
	firstSharer string
	hasRivals   bool
	// topology is that of the sequence's Streams application, once a member has sent one.
	topology []subtopology
	// away holds the ids of its static members that have left, and upset the member and instance ids whose tasks Kafka
	// may have mislaid.
	away, upset []string
}

type topic struct {
	name       string
	id         [16]byte
	partitions []partition
}

type partition struct {
	index, leader, epoch int32
	replicas             []int32
}

// noSuchID is the id of no topic.
var noSuchID = [16]byte{15: 0x77}

func newWorld(prefix string) *world {
	w := &world{prefix: prefix, own: topic{name: prefix + "own", id: noSuchID}, ends: map[int32]int64{}}
	// Two producers share an id, so that one fences the other. The last is only idempotent.
	for _, id := range []*string{new(prefix + "x"), new(prefix + "x"), new(prefix + "y"), nil} {
		w.producers = append(w.producers, &producer{transactionalID: id, id: -1, epoch: -1})
	}
	for i := range 4 { // one more than a group may have
		w.members = append(w.members, &member{client: fmt.Sprint("client", i), generation: -1})
	}
	return w
}

// unissuedProducerID is the same for both clusters, and differs from that of other sequences.
func (w *world) unissuedProducerID() int64 {
	return 1<<40 + int64(crc32.ChecksumIEEE([]byte(w.prefix)))
}

func (w *world) missingTopic(d *dice) topic {
	return topic{name: pick(d, w.prefix+"missing", w.prefix+"not legal", ""), id: pick(d, noSuchID, [16]byte{})}
}

// ownTopic is for requests that write to a topic or read its records.
func (w *world) ownTopic(d *dice) topic { return twist(d, w.own, w.missingTopic(d)) }

// anyTopic is for requests that only name one.
func (w *world) anyTopic(d *dice) topic {
	known := w.standing
	if len(w.own.partitions) > 0 {
		known = []topic{w.own, w.own, w.standing[0]}
	}
	return twist(d, pick(d, known...), w.missingTopic(d))
}

func (t topic) partition(d *dice) partition {
	absent := partition{index: pick[int32](d, 7, -1), leader: 1, replicas: []int32{1}}
	if len(t.partitions) == 0 {
		absent.index = 0
		return absent
	}
	return twist(d, pick(d, t.partitions...), absent)
}

func (t topic) indexes(d *dice) []int32 {
	return some(d, 2, func() int32 { return t.partition(d).index })
}

// currentEpoch is what a request says the leader's epoch is.
func (p partition) currentEpoch(d *dice) int32 {
	return twist(d, pick(d, -1, p.epoch), p.epoch+1, p.epoch-1, -2)
}

// toLeader addresses a request about the own topic.
func (w *world) toLeader(d *dice) int32 {
	leader := int32(1)
	if len(w.own.partitions) > 0 {
		leader = pick(d, w.own.partitions...).leader
	}
	return twist(d, leader, 1+leader%3, 1+(leader+1)%3)
}

func (w *world) group() string { return w.prefix + "group" }

func (w *world) groupID(d *dice) string { return twist(d, w.group(), w.prefix+"other", "") }

// realGroupID is for requests that would create the group "", which all sequences would then share.
func (w *world) realGroupID(d *dice) string { return twist(d, w.group(), w.prefix+"other") }

func toCoordinator(d *dice, coordinator int32) int32 { return twist(d, coordinator, 3) }
