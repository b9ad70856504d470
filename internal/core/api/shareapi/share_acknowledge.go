package shareapi

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/core/shareleader"
	"github.com/ksim/ksim/internal/sharepartition"
)

var shareAcknowledgeAPI = &frontend.API{
	Key:        kmsg.ShareAcknowledge,
	Versions:   frontend.Versions(1, 2),
	Shape:      partitionsByID("AcknowledgementBatches", "NodeEndpoints"),
	Permission: mayConsume,
	Handler:    frontend.Handle(shareAcknowledge),
	Refusals: frontend.Refusals{
		// The session counts a request even if each of its partitions is refused.
		NeedsHandler: unlessWhole,
		NoMessages:   true,
		OnTopics:     isAboutPartitions,
	},
}

func unlessWhole(refusedAsWhole bool) bool { return !refusedAsWhole }

var mayConsume = frontend.Needs(frontend.OnGroups(frontend.OpRead), frontend.OnTopics(frontend.OpRead)).Terse(0)

func partitionsByID(other ...string) *protocol.Shape {
	return &protocol.Shape{
		Group: protocol.Fields{"GroupID"}, TopicID: protocol.Fields{"TopicID"}, Partition: protocol.Fields{"Partition"},
		Other: other,
	}
}

func isAboutPartitions(refusal int16) bool {
	return !slices.Contains([]int16{
		code.ShareSessionNotFound, code.InvalidShareSessionEpoch, code.ShareSessionLimitReached,
		code.GroupAuthorizationFailed,
	}, refusal)
}

func shareAcknowledge(p *node.Process, r *frontend.Request, req *kmsg.ShareAcknowledgeRequest) {
	if refusesWhileOff(p, r) {
		return
	}
	resp := kmsg.NewPtrShareAcknowledgeResponse()
	var s *session
	who, err := identify(req.GroupID, req.MemberID)
	if err == nil {
		s, err = sessionsOf(p).resume(who, req.ShareSessionEpoch)
	}
	if err != nil {
		resp.ErrorCode = withoutMessage(r, err).Code
		r.Answer(resp)
		return
	}
	resp.AcquisitionLockTimeoutMillis = lockMillis(p, who)
	var topics []kmsg.ShareAcknowledgeRequestTopic
	count := 0
	for _, t := range req.Topics {
		t.Partitions = slices.DeleteFunc(slices.Clone(t.Partitions), saysNothing)
		if len(t.Partitions) == 0 {
			continue
		}
		topics = append(topics, t)
		count += len(t.Partitions)
		resp.Topics = append(resp.Topics, kmsg.ShareAcknowledgeResponseTopic{
			TopicID: t.TopicID, Partitions: make([]kmsg.ShareAcknowledgeResponseTopicPartition, len(t.Partitions)),
		})
	}
	var hints leaderHints
	finishOne := node.AfterAll(count, func() {
		for _, e := range hints.endpoints(r) {
			resp.NodeEndpoints = append(resp.NodeEndpoints, kmsg.ShareAcknowledgeResponseNodeEndpoint(e))
		}
		if req.ShareSessionEpoch == closeEpoch {
			sessionsOf(p).end(s)
		}
		r.Answer(resp)
	})
	for i, t := range topics {
		for j, asked := range t.Partitions {
			key, result := node.Key{TopicID: t.TopicID, Index: asked.Partition}, &resp.Topics[i].Partitions[j]
			acknowledge(r, who, key, acksOf(asked.AcknowledgementBatches), req.IsRenewAck, func(err *code.Error) {
				result.Partition = key.Index
				if result.ErrorCode, result.ErrorMessage = err.Wire(); result.ErrorCode == code.NotLeaderOrFollower {
					result.CurrentLeader.LeaderID, result.CurrentLeader.LeaderEpoch = hints.add(p, key)
				}
				finishOne()
			})
		}
	}
}

func saysNothing(p kmsg.ShareAcknowledgeRequestTopicPartition) bool {
	return len(p.AcknowledgementBatches) == 0
}

type ackBatch = kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch

func acksOf[B ackBatch | kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch](batches []B) []sharepartition.Ack {
	acks := make([]sharepartition.Ack, len(batches))
	for i := range batches {
		b := ackBatch(batches[i])
		acks[i] = sharepartition.Ack{First: b.FirstOffset, Last: b.LastOffset, Types: b.AcknowledgeTypes}
	}
	return acks
}

// withoutMessage is for the errors that have none in Kafka. The trace has the reason.
func withoutMessage(r *frontend.Request, err *code.Error) *code.Error {
	if _, why := err.Wire(); why != nil {
		r.Conn.Proc.Remark("answers %s from %q with %s: %s",
			kmsg.NameForKey(r.Body.Key()), r.ClientID, code.Name(err.Code), *why)
	}
	return &code.Error{Code: err.Code}
}

func lockMillis(p *node.Process, who sharer) int32 {
	return int32(shareleader.Of(p, who.group).Rules().LockDuration.Milliseconds())
}

func holder(r *frontend.Request, who sharer) sharepartition.Holder {
	return sharepartition.Holder{ID: who.member, Timers: r.Conn.Timers()}
}

// checkExists refuses a partition that the broker has not heard of.
func checkExists(p *node.Process, key node.Key) *code.Error {
	switch topic := p.Image.TopicByID(key.TopicID); {
	case topic == nil:
		return code.Errorf(code.UnknownTopicID, "broker %d knows no topic with this id", p.ID)
	case topic.Partition(key.Index) == nil:
		return code.Errorf(code.UnknownTopicOrPartition, "the topic has no partition %d", key.Index)
	}
	return nil
}

// acknowledge applies one partition's acknowledgements.
func acknowledge(
	r *frontend.Request, who sharer, key node.Key, acks []sharepartition.Ack, renews bool, done func(*code.Error),
) {
	p := r.Conn.Proc
	if err := cmp.Or(checkExists(p, key), sharepartition.CheckAcks(acks, renews)); err != nil {
		done(withoutMessage(r, err))
	} else if sp := shareleader.Of(p, who.group).Find(key); sp == nil {
		done(code.Errorf(code.UnknownTopicOrPartition, "broker %d has no records of this partition in flight", p.ID))
	} else if sp.Window == nil {
		done(code.Errorf(code.InvalidRecordState, "broker %d has only just begun to serve this partition", p.ID))
	} else {
		sp.Window.Acknowledge(holder(r, who), acks, done)
		sp.Wake()
	}
}

// leaderHints collects the brokers that a client should go to instead.
type leaderHints []int32

func (h *leaderHints) add(p *node.Process, key node.Key) (leader, epoch int32) {
	state := p.Image.TopicByID(key.TopicID).Partition(key.Index)
	if state == nil {
		return -1, -1
	}
	if !slices.Contains(*h, state.Leader) {
		*h = append(*h, state.Leader)
	}
	return state.Leader, state.LeaderEpoch
}

func (h leaderHints) endpoints(r *frontend.Request) (all []kmsg.ShareFetchResponseNodeEndpoint) {
	for _, id := range h {
		if b := r.Conn.Proc.Image.Unfenced(id); b != nil {
			address := r.Address(b)
			all = append(all, kmsg.ShareFetchResponseNodeEndpoint{
				NodeID: id, Host: address.Host, Port: address.Port, Rack: b.Rack,
			})
		}
	}
	return all
}
