package sharegroup

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
)

// The member epochs that have a meaning of their own.
const (
	joinEpoch  = 0
	leaveEpoch = -1
)

type (
	heartbeat       = kmsg.ShareGroupHeartbeatRequest
	heartbeatAnswer = kmsg.ShareGroupHeartbeatResponse
)

// CheckHeartbeat refuses a ShareGroupHeartbeat that no group could take. Any broker does so.
func CheckHeartbeat(req *kmsg.ShareGroupHeartbeatRequest) *code.Error {
	blank := func(s *string) bool { return s != nil && strings.TrimSpace(*s) == "" }
	switch {
	case blank(&req.MemberID):
		return &code.Error{Code: code.InvalidRequest}
	case blank(&req.GroupID) || blank(req.RackID):
		return code.Errorf(code.InvalidRequest, "the group or rack is empty")
	case req.MemberEpoch == joinEpoch && len(req.SubscribedTopicNames) == 0:
		return code.Errorf(code.InvalidRequest, "a join needs topics")
	case req.MemberEpoch < leaveEpoch:
		return code.Errorf(code.InvalidRequest, "the member epoch is below -1")
	}
	return nil
}

// Heartbeat handles a ShareGroupHeartbeat that has passed CheckHeartbeat.
func Heartbeat(
	c *groups.Coordinator, from groups.Caller, req *kmsg.ShareGroupHeartbeatRequest,
	reply func(*kmsg.ShareGroupHeartbeatResponse),
) {
	resp := &heartbeatAnswer{}
	g, err := Find(c, req.GroupID, req.MemberEpoch == joinEpoch)
	if err == nil {
		err = g.admit(req)
	}
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = err.Wire()
		reply(resp)
		return
	}
	var appended int16
	if resp.MemberID, resp.MemberEpoch = &req.MemberID, req.MemberEpoch; req.MemberEpoch == leaveEpoch {
		appended = g.remove(req.MemberID, "it leaves")
	} else {
		appended = g.beat(from, req, resp)
	}
	g.seat.Await(appended, func(refusal int16) {
		if refusal != code.None {
			resp = &heartbeatAnswer{ErrorCode: refusal}
		} else if req.MemberEpoch != leaveEpoch {
			g.initializeSubscribed()
		}
		reply(resp)
	})
}

func (g *Group) setting(name string) config.Value { return g.seat.Host().GroupSetting(g.seat.ID, name) }

// admit checks that the sender is a member in good standing, or may become one.
func (g *Group) admit(req *heartbeat) *code.Error {
	s, claimed := g.state(), epoch(req.MemberEpoch)
	known, h := s.profiles[req.MemberID] != nil, s.holding(req.MemberID)
	switch most := g.seat.Host().Setting("group.share.max.size").Count(); {
	case !known && claimed != leaveEpoch && len(s.profiles) >= most:
		return code.Errorf(code.GroupMaxSizeReached, "the group has reached group.share.max.size, %d", most)
	case !known && claimed != joinEpoch:
		return code.Errorf(code.UnknownMemberID, "the group has no member %.255q", req.MemberID)
	case claimed > joinEpoch && claimed != h.epoch && claimed != h.previous:
		return code.Errorf(code.FencedMemberEpoch, "the member's epoch is %d, not %d: it must join again",
			h.epoch, claimed)
	}
	return nil
}

func (g *Group) beat(from groups.Caller, req *heartbeat, resp *heartbeatAnswer) (refusal int16) {
	s, id := g.state(), req.MemberID
	var records []groups.GuestRecord
	old, joins := cmp.Or(s.profiles[id], &profile{}), s.profiles[id] == nil
	p := &profile{
		rack: cmp.Or(req.RackID, old.rack), clientID: from.ClientID, host: from.StoredHost(), topics: old.topics,
	}
	if req.SubscribedTopicNames != nil {
		p.topics = slices.Compact(slices.Sorted(slices.Values(req.SubscribedTopicNames)))
	}
	resubscribes := !slices.Equal(p.topics, old.topics)
	newRack := p.rack != nil && (old.rack == nil || *p.rack != *old.rack)
	if resubscribes || newRack || p.clientID != old.clientID || p.host != old.host {
		records = append(records, g.record(profileKey, id, p))
	}
	now := epochs{s.epoch, g.hashOf(s, s.subscribersAfter(id, p.topics))}
	if resubscribes || now != s.epochs {
		now.epoch++
		records = append(records, g.record(groupKey, "", &now))
	}

	before := s.holding(id)
	h := &holding{epoch: s.targetEpoch, previous: before.epoch, target: *cmp.Or(s.targets[id], &target{})}
	retargets := now.epoch > s.targetEpoch &&
		g.seat.HasPaused(g.setting("share.assignment.interval.ms").Millis(), g.assignedAt, from)
	if retargets {
		ids, targets := g.assign(s, id, p)
		for i, other := range ids {
			if was := s.targets[other]; was == nil || !maps.Equal(was.partitions, targets[i]) {
				records = append(records, g.record(targetKey, other, &target{targets[i]}))
			}
		}
		records = append(records, g.record(targetEpochKey, "", &now.epoch))
		h.epoch, h.partitions = now.epoch, targets[slices.Index(ids, id)]
	}
	if resubscribes { // the target may be older than the subscription
		h.partitions, _ = h.partitions.Split(func(part assignor.Partition) bool {
			topic := g.seat.Image().TopicByID(part.Topic)
			return topic != nil && slices.Contains(p.topics, topic.Name)
		})
	}
	if h.epoch != before.epoch || resubscribes {
		records = append(records, g.record(holdingKey, id, h))
	} else {
		h = &before
	}
	if len(records) > 0 {
		if refusal = g.seat.Append(records...); refusal != code.None {
			return refusal
		}
	}
	if retargets {
		g.assignedAt = g.seat.Moment()
	}
	if g.heardFrom(id, from); joins {
		g.note("gains " + id)
	}
	resp.MemberEpoch = int32(h.epoch)
	resp.HeartbeatIntervalMillis = int32(g.setting("share.heartbeat.interval.ms").Int())
	if req.SubscribedTopicNames != nil || !maps.Equal(h.partitions, before.partitions) {
		resp.Assignment = &kmsg.ShareGroupHeartbeatResponseAssignment{}
		for _, t := range assignor.ByTopic(h.partitions) {
			resp.Assignment.TopicPartitions = append(resp.Assignment.TopicPartitions,
				kmsg.ShareGroupHeartbeatResponseAssignmentTopicPartition{TopicID: t.TopicID, Partitions: t.Partitions})
		}
	}
	return code.None
}

// subscribersAfter counts the members of each topic once one member has these.
func (s *state) subscribersAfter(id string, topics []string) map[string]int {
	old := cmp.Or(s.profiles[id], &profile{}).topics
	if slices.Equal(old, topics) {
		return s.subscribers
	}
	counts := maps.Clone(s.subscribers)
	countTopics(counts, old, -1)
	countTopics(counts, topics, 1)
	return counts
}

// hashOf changes with all that an assignment takes from the topics. It is a sum, so their order does not matter.
func (g *Group) hashOf(s *state, topics map[string]int) (sum int64) {
	for name := range topics {
		if topic := g.seat.Image().Topic(name); topic != nil {
			hash := fnv.New64a()
			hash.Write(topic.ID[:])
			hash.Write(binary.BigEndian.AppendUint64(nil,
				uint64(len(topic.Partitions))<<32|uint64(len(s.initialized[topic.ID]))))
			sum += int64(hash.Sum64())
		}
	}
	return sum
}
