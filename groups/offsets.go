package groups

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// Commit is one partition's part of a commit.
type Commit struct {
	Partition
	TopicID     metadata.TopicID
	Offset      int64
	LeaderEpoch int32
	Metadata    string
	// Outcome is where a refusal of this partition is put.
	Outcome *int16
}

// CommitOffsets stores the commits, which the caller has taken from the request and whose partitions
// exist. Neither their range nor who owns the partitions is checked. A refusal is for all of them.
func (c *Coordinator) CommitOffsets(
	from Caller, req *kmsg.OffsetCommitRequest, commits []Commit, done func(refusal int16),
) {
	if refusal := admitCommit(c.groups[req.Group], from, req); refusal != code.None {
		done(refusal)
		return
	}
	c.storeCommits(req, nil, commits, done)
}

// storeCommits stores them in a producer's transaction, or with nil in none.
func (c *Coordinator) storeCommits(
	req *kmsg.OffsetCommitRequest, producer *batch.Producer, commits []Commit, done func(refusal int16),
) {
	records := make([]record, 0, len(commits))
	var last Offset
	for _, commit := range commits {
		if c.isTooLarge(commit.Metadata) {
			*commit.Outcome = code.OffsetMetadataTooLarge
			continue
		}
		last = c.newOffset(req, commit)
		if r := (offsetRecord{req.Group, commit.Partition, last}); producer == nil {
			records = append(records, r)
		} else {
			records = append(records, pendingRecord{r, producer.ID})
		}
	}
	appended := c.appendAs(producer, records)
	if last == nil && c.groups[req.Group] == nil { // even a commit that stores nothing creates its group
		g := c.restoreClassic(req.Group, nil)
		if appended = g.store(); appended == code.None {
			c.groups[g.id] = g
			c.watchExpiry(g.id)
		}
	}
	if appended == code.None && last != nil {
		if c.groups[req.Group] == nil {
			c.groups[req.Group] = c.restoreClassic(req.Group, nil)
		}
		c.wakeExpiry(c.expiresAt(c.groups[req.Group], last)) // they all have the same times
	}
	c.await(appended, done)
}

// isTooLarge counts Java's characters, despite the name of the limit.
func (c *Coordinator) isTooLarge(note string) bool {
	return len(note) > c.maxMetadata && len(utf16.Encode([]rune(note))) > c.maxMetadata
}

func admitCommit(g group, from Caller, req *kmsg.OffsetCommitRequest) (refusal int16) {
	switch {
	case g != nil:
		return g.admitCommit(from, req)
	case req.Generation < 0:
		return code.None
	case req.Version >= 9:
		return code.GroupIDNotFound
	}
	return code.IllegalGeneration
}

func (c *Coordinator) newOffset(req *kmsg.OffsetCommitRequest, commit Commit) Offset {
	o := &kmsg.OffsetCommitValue{
		Version: offsetValue, Offset: commit.Offset, LeaderEpoch: commit.LeaderEpoch, Metadata: commit.Metadata,
		CommitTimestamp: c.nowMillis(), ExpireTimestamp: -1, TopicID: commit.TopicID,
	}
	if req.Version <= 4 && req.RetentionTimeMillis != -1 {
		o.Version, o.TopicID = expiringOffsetValue, metadata.TopicID{}
		o.ExpireTimestamp = o.CommitTimestamp + clock.Millis(max(req.RetentionTimeMillis, 0)).Milliseconds()
	}
	return o
}

// Offsets is a group's committed offsets. It must not be modified or kept.
type Offsets map[Partition]Offset

// Partitions lists the partitions, sorted.
func (o Offsets) Partitions() []Partition { return slices.SortedFunc(maps.Keys(o), comparePartitions) }

func comparePartitions(a, b Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

// Committed returns a group's offsets as of the high watermark.
func (c *Coordinator) Committed(group string) Offsets { return c.visible().offsets[group] }

// FetchOffsets shows a group's offsets to read, and then calls done. A stable fetch sees all that was
// appended, and is done only when that is committed.
func (c *Coordinator) FetchOffsets(group string, stable bool, read func(Offsets), done func(refusal int16)) {
	if c.groups[group] == nil && c.latest.offsets[group] != nil {
		read(nil) // they are hidden until the group exists again
		done(code.None)
		return
	}
	if !stable {
		read(c.Committed(group))
		done(code.None)
		return
	}
	read(c.latest.offsets[group])
	c.host.AfterCommit(func(refusal int16) {
		if refusal == code.CoordinatorNotAvailable {
			refusal = code.NotCoordinator // old Java clients give up on the other
		}
		done(refusal)
	})
}

// DeleteOffsets deletes a group's offsets of the partitions that have no error in the response yet,
// and puts an error there for those that are in use.
func (c *Coordinator) DeleteOffsets(id string, topics []kmsg.OffsetDeleteResponseTopic, done func(refusal int16)) {
	g := c.groups[id]
	if g == nil {
		done(code.GroupIDNotFound)
		return
	}
	if refusal := g.admitOffsetDelete(); refusal != code.None {
		done(refusal)
		return
	}
	doomed, inUse := map[Partition]bool{}, g.subscription()
	for _, topic := range topics {
		for i, p := range topic.Partitions {
			switch {
			case p.ErrorCode != code.None:
			case inUse(topic.Topic):
				topic.Partitions[i].ErrorCode = code.GroupSubscribedToTopic
			default:
				doomed[Partition{topic.Topic, p.Partition}] = true
			}
		}
	}
	c.await(c.dropOffsets(id, func(p Partition, _ Offset) bool { return doomed[p] }), done)
}

// TopicDeleted deletes every group's offsets of a topic, but not those of a namesake.
func (c *Coordinator) TopicDeleted(name string, id metadata.TopicID) {
	for _, group := range c.GroupIDs() {
		c.dropOffsets(group, func(p Partition, o Offset) bool {
			return p.Topic == name && (o.TopicID == id || o.TopicID == metadata.TopicID{})
		})
	}
}

func (c *Coordinator) dropOffsets(group string, doomed func(Partition, Offset) bool) (refusal int16) {
	var tombstones []record
	offsets := Offsets{}
	for p, pending := range c.latest.pending[group] {
		offsets[p] = cmp.Or(pending[len(pending)-1].value, new(kmsg.OffsetCommitValue))
	}
	maps.Copy(offsets, c.latest.offsets[group])
	for _, p := range offsets.Partitions() {
		if doomed(p, offsets[p]) {
			tombstones = append(tombstones, offsetRecord{group: group, partition: p})
		}
	}
	refusal = c.appendInParts(tombstones)
	c.watchExpiry(group)
	return refusal
}
