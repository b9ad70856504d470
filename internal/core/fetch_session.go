package core

import (
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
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
	byName     map[partitionRef]*fetchedPartition
}

type fetchedPartition struct {
	partitionRef
	knownAs     string // the name that its topic's id has stood for
	at          replication.Position
	leaderEpoch int32
	maxBytes    int32

	sentHighWatermark, sentStart int64
	gotRecords                   bool
}

func (p *process) openFetchSession(req *kmsg.FetchRequest) (s *fetchSession, full bool, refusal int16) {
	id, epoch := req.SessionID, req.SessionEpoch
	if req.Version < 7 {
		id, epoch = 0, -1
	}
	if epoch == 0 || epoch == -1 {
		delete(p.fetchSessions, id)
		s = &fetchSession{nextEpoch: 1, usesIDs: req.Version >= 13, lastUsed: p.queue.Now()}
		s.update(req)
		if epoch == 0 {
			p.keepFetchSession(s)
		}
		return s, true, code.None
	}
	switch s = p.fetchSessions[id]; {
	case s == nil:
		return nil, false, code.FetchSessionIDNotFound
	case s.nextEpoch != epoch:
		return nil, false, code.InvalidFetchSessionEpoch
	case s.usesIDs != (req.Version >= 13):
		return nil, false, code.FetchSessionTopicIDError
	}
	s.update(req)
	s.forget(req)
	s.nextEpoch, s.lastUsed = epoch%math.MaxInt32+1, p.queue.Now()
	if len(s.partitions) == 0 {
		delete(p.fetchSessions, id)
		s.id = 0
		s.update(req) // what the request lists is read even so
		return s, true, code.None
	}
	return s, false, code.None
}

func (p *process) keepFetchSession(s *fetchSession) {
	if len(p.fetchSessions) >= p.setting("max.incremental.fetch.session.cache.slots").Count() {
		var oldest *fetchSession
		for _, other := range p.fetchSessions {
			if oldest == nil || other.lastUsed < oldest.lastUsed || other.lastUsed == oldest.lastUsed && other.id < oldest.id {
				oldest = other
			}
		}
		if oldest == nil || p.queue.Now()-oldest.lastUsed <= staleSession {
			return
		}
		delete(p.fetchSessions, oldest.id)
	}
	for s.id == 0 || p.fetchSessions[s.id] != nil {
		s.id = p.random.Int32()
	}
	if p.fetchSessions == nil {
		p.fetchSessions = map[int32]*fetchSession{}
	}
	p.fetchSessions[s.id] = s
}

func (s *fetchSession) name(topic string, id metadata.TopicID, index int32) partitionRef {
	if s.usesIDs {
		return partitionRef{topicID: id, index: index}
	}
	return partitionRef{topic: topic, index: index}
}

func (s *fetchSession) update(req *kmsg.FetchRequest) {
	if s.byName == nil {
		s.byName = map[partitionRef]*fetchedPartition{}
	}
	for _, t := range req.Topics {
		for _, asked := range t.Partitions {
			name := s.name(t.Topic, t.TopicID, asked.Partition)
			fp := s.byName[name]
			if fp == nil {
				fp = &fetchedPartition{partitionRef: name, sentHighWatermark: -1, sentStart: -1}
				s.partitions, s.byName[name] = append(s.partitions, fp), fp
			}
			fp.at = replication.Position{Offset: asked.FetchOffset, LastEpoch: asked.LastFetchedEpoch}
			fp.leaderEpoch, fp.maxBytes = max(asked.CurrentLeaderEpoch, anyEpoch), asked.PartitionMaxBytes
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
	s.partitions = slices.DeleteFunc(s.partitions, func(fp *fetchedPartition) bool { return s.byName[fp.partitionRef] == nil })
}

// noteSent remembers a result, and reports whether an incremental response must include it.
func (fp *fetchedPartition) noteSent(result *kmsg.FetchResponseTopicPartition, records Records) bool {
	fp.gotRecords = len(records.Batches) > 0
	news := fp.gotRecords || result.ErrorCode != code.None || result.PreferredReadReplica != metadata.NoBroker || result.DivergingEpoch.Epoch >= 0 ||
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
