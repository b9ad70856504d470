package groups

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// pendingOffset is an offset that a transaction has committed, and whose marker is still to come.
type pendingOffset struct {
	producerID int64
	value      Offset // nil once a later commit has taken effect
}

// pendingOffsets holds a group's, oldest first for each partition.
type pendingOffsets map[Partition][]pendingOffset

// pendingRecord is an offset's record in a transactional batch.
type pendingRecord struct {
	offsetRecord
	producerID int64
}

func (r pendingRecord) apply(l *logState) {
	l.ensure(r.group)
	if l.pending[r.group] == nil {
		l.pending[r.group] = pendingOffsets{}
	}
	others := slices.DeleteFunc(l.pending[r.group][r.partition], func(p pendingOffset) bool {
		return p.producerID == r.producerID
	})
	l.pending[r.group][r.partition] = append(others, pendingOffset{r.producerID, r.value})
}

// markerRecord ends a producer's transaction. It is only ever read from a batch.
type markerRecord batch.Marker

func (markerRecord) encode() (key, value []byte, ok bool) { return nil, nil, false }

func (r markerRecord) apply(l *logState) {
	for _, group := range slices.Sorted(maps.Keys(l.pending)) {
		pending := l.pending[group]
		for _, partition := range slices.SortedFunc(maps.Keys(pending), comparePartitions) {
			offsets := pending[partition]
			i := slices.IndexFunc(offsets, func(p pendingOffset) bool { return p.producerID == r.ProducerID })
			if i < 0 {
				continue
			}
			if r.Commit && offsets[i].value != nil {
				l.setOffset(group, partition, offsets[i].value)
				supersede(offsets[:i])
			}
			if pending[partition] = slices.Delete(offsets, i, i+1); len(offsets) == 1 {
				l.dropPending(group, partition)
			}
		}
	}
}

// supersede keeps earlier commits from overwriting a later one when their transactions end.
func supersede(earlier []pendingOffset) {
	for i := range earlier {
		earlier[i].value = nil
	}
}

func (l *logState) dropPending(group string, p Partition) {
	if delete(l.pending[group], p); len(l.pending[group]) == 0 {
		delete(l.pending, group)
	}
}

// Pending reports whether an open transaction has committed an offset of the partition.
func (c *Coordinator) Pending(group string, p Partition) bool {
	return len(c.latest.pending[group][p]) > 0
}

// CommitInTransaction is CommitOffsets for offsets that take effect with a producer's marker.
func (c *Coordinator) CommitInTransaction(
	from Caller, req *kmsg.OffsetCommitRequest, producer batch.Producer, commits []Commit, done func(refusal int16),
) {
	if refusal := c.admitInTransaction(from, req); refusal != code.None {
		done(refusal)
		return
	}
	c.storeCommits(req, &producer, commits, done)
}

// admitInTransaction lets in producers that know nothing of the group's members. A producer does not
// speak for a classic member's liveness, and may commit before SyncGroup.
func (c *Coordinator) admitInTransaction(from Caller, req *kmsg.OffsetCommitRequest) (refusal int16) {
	g := c.classic(req.Group)
	switch {
	case req.MemberID == "" && req.InstanceID == nil && (req.Generation == -1 || req.Generation < 0 && g != nil):
		return code.None
	case g == nil || req.Generation < 0 && g.isEmpty():
		return admitCommit(c.groups[req.Group], from, req)
	}
	if _, refusal = g.identify(req.MemberID, req.InstanceID); refusal == code.None && req.Generation != g.generation {
		return code.IllegalGeneration
	}
	return refusal
}

// EndTransaction stores a marker, which gives effect to its producer's offsets or drops them.
func (c *Coordinator) EndTransaction(m batch.Marker, done func(refusal int16)) {
	b, waiting := m.Build(c.nowMillis()), slices.Sorted(maps.Keys(c.latest.pending))
	appended := c.host.Append(b)
	if appended == code.None {
		c.take(b, []record{markerRecord(m)})
		c.commitUpTo(c.host.HighWatermark())
		for _, id := range waiting {
			c.watchExpiry(id)
		}
	}
	c.await(appended, done)
}
