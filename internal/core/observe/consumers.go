package observe

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/readers"
)

// A fetch names no group. So the audit is told when each group's real consumers are there, which partitions they have
// reason to fetch, and where each client is told to begin.

// The timestamps by which ListOffsets asks for the ends of a log.
const (
	latestOffset   = -1
	earliestOffset = -2
)

// line returns the connection's account as a consumer's.
func (r *observedRequest) line() *readers.Line {
	c := r.conn
	if c.line == nil {
		c.line = c.Ledger.Readers.Line(&c.Ledger.Recogniser, c.account)
	}
	if conn := r.request.Conn; c.line.Software == "" && conn.SoftwareName != "" {
		c.line.Software = conn.SoftwareName + " " + conn.SoftwareVersion
	}
	c.line.Client = r.request.ClientID
	return c.line
}

// auditConsumer goes by what a client has sent.
func (r *observedRequest) auditConsumer() {
	if r.request.Origin != nil {
		return
	}
	switch req := r.request.Body.(type) {
	case *kmsg.MetadataRequest:
		if r.conn.line == nil {
			r.conn.Ledger.Readers.Arrives(r.request.ClientID, r.conn.account)
		}
	case *kmsg.InitProducerIDRequest:
		r.conn.Ledger.Readers.BeginsToProduce(r.request.ClientID, r.conn.account)
	case *kmsg.FetchRequest:
		r.auditPositions(req)
	case *kmsg.JoinGroupRequest:
		r.line().Joins(req.Group, req.MemberID, true)
	case *kmsg.SyncGroupRequest:
		r.line().Attends(req.Group, req.MemberID)
	case *kmsg.HeartbeatRequest:
		r.line().GoesOn(req.Group, req.MemberID)
	case *kmsg.OffsetCommitRequest:
		r.line().GoesOn(req.Group, req.MemberID)
	case *kmsg.LeaveGroupRequest:
		r.line().Leaves(req.Group, req.MemberID)
		for _, m := range req.Members {
			r.line().Leaves(req.Group, m.MemberID)
		}
	case *kmsg.ConsumerGroupHeartbeatRequest:
		r.auditHeartbeat(req.Group, req.MemberID, req.MemberEpoch)
	case *kmsg.StreamsGroupHeartbeatRequest:
		r.auditHeartbeat(req.Group, req.MemberID, req.MemberEpoch)
	case *kmsg.OffsetFetchRequest:
		r.line().AsksForOffsets(req.Group)
		for _, t := range req.Topics {
			r.asksForOffsets(req.Group, t.Topic, metadata.TopicID{}, t.Partitions)
		}
		for _, asked := range req.Groups {
			r.line().AsksForOffsets(asked.Group)
			for _, t := range asked.Topics {
				r.asksForOffsets(asked.Group, t.Topic, t.TopicID, t.Partitions)
			}
		}
	}
}

func (r *observedRequest) auditHeartbeat(group, member string, epoch int32) {
	switch {
	case epoch == 0:
		r.line().Joins(group, member, false)
	case epoch > 0:
		r.line().GoesOn(group, member)
	default:
		r.line().Leaves(group, member)
	}
}

func (r *observedRequest) auditPositions(req *kmsg.FetchRequest) {
	positions := make([]readers.Position, 0, 16)
	for i := range req.Topics {
		t := &req.Topics[i]
		topic := mentioned(r.conn.controller.Image(), t.Topic, t.TopicID)
		for j := range t.Partitions {
			if p := &t.Partitions[j]; topic.Partition(p.Partition) != nil {
				at := readers.Partition{Topic: topic.Name, Index: p.Partition}
				positions = append(positions, readers.Position{Partition: at, Offset: p.FetchOffset})
			}
		}
	}
	r.line().Fetches(positions, req.SessionEpoch > 0)
}

// auditDirections goes by what a client was told: which partitions it has, and where to begin in them.
func (r *observedRequest) auditDirections(body kmsg.Response) {
	if r.request.Origin != nil {
		return
	}
	switch req := r.request.Body.(type) {
	case *kmsg.SyncGroupRequest:
		answered(body, func(resp *kmsg.SyncGroupResponse) {
			given, _ := consumerAssignment(req, resp)
			for _, t := range given.Topics {
				r.assigned(req.Group, req.MemberID, t.Topic, metadata.TopicID{}, t.Partitions)
			}
		})
	case *kmsg.ConsumerGroupHeartbeatRequest:
		answered(body, func(resp *kmsg.ConsumerGroupHeartbeatResponse) {
			member := cmp.Or(orEmpty(resp.MemberID), req.MemberID)
			if req.MemberEpoch == 0 {
				r.line().Attends(req.Group, member)
			}
			for i := 0; resp.Assignment != nil && req.MemberEpoch >= 0 && i < len(resp.Assignment.Topics); i++ {
				t := resp.Assignment.Topics[i]
				r.assigned(req.Group, member, "", t.TopicID, t.Partitions)
			}
		})
	case *kmsg.OffsetFetchRequest:
		answered(body, func(resp *kmsg.OffsetFetchResponse) { r.toldOffsets(req.Group, resp) })
	case *kmsg.ListOffsetsRequest:
		answered(body, func(resp *kmsg.ListOffsetsResponse) { r.toldEnds(req, resp) })
	}
}

// consumerAssignment reports false for an error, and for an assignment that is not a consumer's.
func consumerAssignment(
	req *kmsg.SyncGroupRequest, resp *kmsg.SyncGroupResponse,
) (given kmsg.ConsumerMemberAssignment, ok bool) {
	if resp.ErrorCode != code.None || cmp.Or(orEmpty(req.ProtocolType), "consumer") != "consumer" ||
		len(resp.MemberAssignment) > 0 && given.ReadFrom(resp.MemberAssignment) != nil {
		return kmsg.ConsumerMemberAssignment{}, false
	}
	return given, true
}

// existing goes by the controller, as a group's leader may hand out anything, and its coordinator may be stale.
func (r *observedRequest) existing(name string, id metadata.TopicID, indexes ...int32) (all []readers.Partition) {
	topic := mentioned(r.conn.controller.Image(), name, id)
	for _, index := range indexes {
		if topic.Partition(index) != nil {
			all = append(all, readers.Partition{Topic: topic.Name, Index: index})
		}
	}
	return all
}

func (r *observedRequest) assigned(group, member, name string, id metadata.TopicID, indexes []int32) {
	for _, p := range r.existing(name, id, indexes...) {
		r.line().Assigned(group, member, p)
	}
}

func (r *observedRequest) asksForOffsets(group, name string, id metadata.TopicID, indexes []int32) {
	for _, p := range r.existing(name, id, indexes...) {
		r.line().AsksForOffset(group, p)
	}
}

func (r *observedRequest) toldOffsets(group string, resp *kmsg.OffsetFetchResponse) {
	told := func(group, name string, id metadata.TopicID, index int32, offset int64) {
		for _, p := range r.existing(name, id, index) {
			r.line().ToldOffset(group, p, offset)
		}
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			told(group, t.Topic, metadata.TopicID{}, p.Partition, p.Offset)
		}
	}
	for _, g := range resp.Groups {
		for _, t := range g.Topics {
			for _, p := range t.Partitions {
				told(g.Group, t.Topic, t.TopicID, p.Partition, p.Offset)
			}
		}
	}
}

func (r *observedRequest) toldEnds(req *kmsg.ListOffsetsRequest, resp *kmsg.ListOffsetsResponse) {
	eachListed(req, resp, func(at readers.Partition, asked, offset int64) {
		switch asked {
		case earliestOffset:
			r.line().ToldStart(at, offset)
		case latestOffset:
			r.line().ToldEnd(at, offset)
		}
	})
}

// eachListed visits the successful results of a ListOffsets, each with the timestamp that was asked for.
func eachListed(
	req *kmsg.ListOffsetsRequest, resp *kmsg.ListOffsetsResponse, visit func(at readers.Partition, asked, offset int64),
) {
	asked := map[readers.Partition]int64{}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			asked[readers.Partition{Topic: t.Topic, Index: p.Partition}] = p.Timestamp
		}
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if at := (readers.Partition{Topic: t.Topic, Index: p.Partition}); p.ErrorCode == code.None {
				visit(at, asked[at], p.Offset)
			}
		}
	}
}
