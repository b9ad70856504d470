package groupapi

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/release"
)

// oldGroupOperations lacks the operations on a group's settings.
const oldGroupOperations = 0b1_0100_1000

// asOldCoordinator gives a response the form that it had before Kafka 4.0 replaced the group coordinator.
func asOldCoordinator(kafka *release.Release, request kmsg.Request, response kmsg.Response) {
	if !kafka.OldGroupCoordinator {
		return
	}
	switch resp := response.(type) {
	case *kmsg.JoinGroupResponse:
		if resp.ErrorCode == code.NotCoordinator || resp.ErrorCode == code.CoordinatorLoadInProgress {
			resp.MemberID = cmp.Or(resp.MemberID, request.(*kmsg.JoinGroupRequest).MemberID)
		}
	case *kmsg.DescribeGroupsResponse:
		for i := range resp.Groups {
			if operations := &resp.Groups[i].AuthorizedOperations; *operations > 0 {
				*operations &= oldGroupOperations
			}
			for m := 0; resp.Groups[i].State != groups.Stable && m < len(resp.Groups[i].Members); m++ {
				resp.Groups[i].Members[m].MemberAssignment = []byte{}
			}
		}
	case *kmsg.OffsetFetchResponse:
		if resp.Version < 2 && resp.ErrorCode != code.None && resp.ErrorCode != code.GroupAuthorizationFailed {
			resp.Topics = nil // so the error is lost
		}
	case *kmsg.OffsetDeleteResponse:
		index := func(p kmsg.OffsetDeleteResponseTopicPartition) int32 { return p.Partition }
		resp.Topics = protocol.WithoutRepeats(resp.Topics, openDeleted, index)
	case *kmsg.OffsetCommitResponse:
		index := func(p kmsg.OffsetCommitResponseTopicPartition) int32 { return p.Partition }
		resp.Topics = protocol.WithoutRepeats(resp.Topics, openCommitted, index)
		for _, topic := range resp.Topics {
			for i := range topic.Partitions {
				if refusal := &topic.Partitions[i].ErrorCode; *refusal == code.GroupIDNotFound {
					*refusal = code.IllegalGeneration
				}
			}
		}
	}
}

// refuseForZooKeeper answers version 0 of OffsetCommit and OffsetFetch, which Kafka 3 advertises but can serve only
// with ZooKeeper.
func refuseForZooKeeper(r *frontend.Request) bool {
	if r.Body.GetVersion() > 0 {
		return false
	}
	image, commits, reader := r.Conn.Proc.Image, r.Body.Key() == kmsg.OffsetCommit.Int16(), r.Reader()
	refusal := reader.Shape.Mirror(r.Body)
	reader.Stamp(refusal, func(e protocol.Entry, s protocol.Subject) *code.Error {
		switch {
		case commits && !e.IsPartition():
			return nil
		case commits && image.Topic(s.Topic).Partition(s.Partition) == nil:
			return &code.Error{Code: code.UnknownTopicOrPartition}
		}
		return &code.Error{Code: code.UnsupportedVersion}
	})
	r.Answer(refusal)
	return true
}
