package dataapi

import (
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// staleSession is how long a session must have been unused before a new one may evict it.
const staleSession = 2 * time.Minute

// fetchSession remembers what a consumer fetches, so that requests need list only changes (KIP-227).
// A fetch without a session uses one with id 0, which is not kept.
type fetchSession struct {
	id         int32
	nextEpoch  int32
	usesIDs    bool
	lastUsed   clock.Time
	partitions []*fetchedPartition
	byName     map[protocol.PartitionRef]*fetchedPartition
}

type fetchedPartition struct {
	protocol.PartitionRef
	knownAs     string // the name that its topic's id has stood for
	at          replication.Position
	leaderEpoch int32
	maxBytes    int32

	sentHighWatermark, sentStart int64
	gotRecords                   bool
}

// fetchSessions are those of one process.
type fetchSessions struct {
	proc *node.Process
	byID map[int32]*fetchSession
}

func sessionsOf(p *node.Process) *fetchSessions {
	return node.Local(p, func(p *node.Process) *fetchSessions {
		return &fetchSessions{proc: p, byID: map[int32]*fetchSession{}}
	})
}

// reportAgain makes a session list partitions in its next response, even if they have no news.
func (all *fetchSessions) reportAgain(id int32, chosen func(*fetchedPartition) bool) {
	if s := all.byID[id]; s != nil {
		for _, fp := range s.partitions {
			if chosen(fp) {
				fp.sentHighWatermark = -1
			}
		}
	}
}

func (all *fetchSessions) open(req *kmsg.FetchRequest) (s *fetchSession, full bool, refusal int16) {
	p := all.proc
	id, epoch := req.SessionID, req.SessionEpoch
	if req.Version < 7 {
		id, epoch = 0, -1
	}
	if epoch == 0 || epoch == -1 {
		delete(all.byID, id)
		s = &fetchSession{nextEpoch: 1, usesIDs: req.Version >= 13, lastUsed: p.Queue.Now()}
		s.update(req)
		if epoch == 0 {
			all.keep(s)
		}
		return s, true, code.None
	}
	switch s = all.byID[id]; {
	case s == nil:
		return nil, false, code.FetchSessionIDNotFound
	case s.nextEpoch != epoch:
		return nil, false, code.InvalidFetchSessionEpoch
	case s.usesIDs != (req.Version >= 13):
		return nil, false, code.FetchSessionTopicIDError
	}
	s.update(req)
	s.forget(req)
	s.nextEpoch, s.lastUsed = epoch%math.MaxInt32+1, p.Queue.Now()
	if len(s.partitions) == 0 {
		delete(all.byID, id)
		s.id = 0
		s.update(req) // what the request lists is read even so
		return s, true, code.None
	}
	return s, false, code.None
}

func (all *fetchSessions) keep(s *fetchSession) {
	p := all.proc
	if len(all.byID) >= p.Setting("max.incremental.fetch.session.cache.slots").Count() {
		var oldest *fetchSession
		for _, other := range all.byID {
			if oldest == nil || other.lastUsed < oldest.lastUsed ||
				other.lastUsed == oldest.lastUsed && other.id < oldest.id {
				oldest = other
			}
		}
		if oldest == nil || p.Queue.Now()-oldest.lastUsed <= staleSession {
			return
		}
		delete(all.byID, oldest.id)
	}
	for s.id == 0 || all.byID[s.id] != nil {
		s.id = p.Random.Int32()
	}
	all.byID[s.id] = s
}

func (s *fetchSession) name(topic string, id metadata.TopicID, index int32) protocol.PartitionRef {
	if s.usesIDs {
		return protocol.PartitionRef{TopicID: id, Index: index}
	}
	return protocol.PartitionRef{Topic: topic, Index: index}
}

func (s *fetchSession) update(req *kmsg.FetchRequest) {
	if s.byName == nil {
		s.byName = map[protocol.PartitionRef]*fetchedPartition{}
	}
	for _, t := range req.Topics {
		for _, asked := range t.Partitions {
			name := s.name(t.Topic, t.TopicID, asked.Partition)
			fp := s.byName[name]
			if fp == nil {
				fp = &fetchedPartition{PartitionRef: name, sentHighWatermark: -1, sentStart: -1}
				s.partitions, s.byName[name] = append(s.partitions, fp), fp
			}
			fp.at = replication.Position{Offset: asked.FetchOffset, LastEpoch: asked.LastFetchedEpoch}
			fp.leaderEpoch, fp.maxBytes = max(asked.CurrentLeaderEpoch, node.AnyEpoch), asked.PartitionMaxBytes
		}
	}
}

func (s *fetchSession) forget(req *kmsg.FetchRequest) {
	if len(req.ForgottenTopics) == 0 {
		return
	}
	for _, t := range req.ForgottenTopics {
		for _, index := range t.Partitions {
			delete(s.byName, s.name(t.Topic, t.TopicID, index))
		}
	}
	s.partitions = slices.DeleteFunc(s.partitions, func(fp *fetchedPartition) bool {
		return s.byName[fp.PartitionRef] == nil
	})
}

// noteSent remembers a result, and reports whether an incremental response must include it.
func (fp *fetchedPartition) noteSent(result *kmsg.FetchResponseTopicPartition, records protocol.Records) bool {
	fp.gotRecords = len(records.Batches) > 0
	news := fp.gotRecords || result.ErrorCode != code.None || result.PreferredReadReplica != metadata.NoBroker ||
		result.DivergingEpoch.Epoch >= 0 ||
		fp.sentHighWatermark != result.HighWatermark || fp.sentStart != result.LogStartOffset
	fp.sentHighWatermark, fp.sentStart = result.HighWatermark, result.LogStartOffset
	return news
}

// rotate moves the partitions that returned records to the back, so that none starves.
func (s *fetchSession) rotate() {
	var served []*fetchedPartition
	s.partitions = slices.DeleteFunc(s.partitions, func(fp *fetchedPartition) bool {
		if fp.gotRecords {
			served = append(served, fp)
		}
		return fp.gotRecords
	})
	s.partitions = append(s.partitions, served...)
}
