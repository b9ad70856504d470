package streamsgroup

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

// firstEpochCommit is the first version of OffsetCommit whose generation may be a member epoch.
const firstEpochCommit = 9

// AdmitCommit lets a member that has missed a new epoch commit for the tasks that it has held since its own.
func (g *group) AdmitCommit(_ groups.Caller, req *kmsg.OffsetCommitRequest) (refusal int16) {
	s := g.state()
	h := s.holdings.Get(req.MemberID)
	switch {
	case req.Generation < 0 && g.IsEmpty():
		return code.None
	case !s.Has(req.MemberID):
		return code.UnknownMemberID
	case req.Version < firstEpochCommit:
		return code.UnsupportedVersion
	case req.Generation == h.epoch:
		return code.None
	case req.Generation > h.epoch:
		return code.StaleMemberEpoch
	}
	readers, held := s.topology.readers(), h.held().active
	for _, p := range g.seat.Storable(req) {
		reader, isRead := readers[p.Topic]
		if since, holds := held[task{reader, p.Index}]; !isRead || !holds || since > req.Generation {
			return code.StaleMemberEpoch
		}
	}
	return code.None
}

func (g *group) AdmitFetch(req kmsg.OffsetFetchRequestGroup, stable bool) (refusal int16) {
	s, _ := g.seat.Committed().(*state)
	if stable {
		s = g.state()
	}
	switch {
	case s == nil || req.MemberID == nil && req.MemberEpoch < 0:
		return code.None
	case req.MemberID == nil:
		return code.UnknownServerError
	case !s.Has(*req.MemberID):
		return code.UnknownMemberID
	case s.holdings.Get(*req.MemberID).epoch != req.MemberEpoch:
		return code.StaleMemberEpoch
	}
	return code.None
}

func (g *group) AdmitOffsetDelete() (refusal int16) { return code.None }

func (g *group) Subscription() func(topic string) bool {
	var readers map[string]string
	if !g.IsEmpty() {
		readers = g.state().topology.readers()
	}
	return func(topic string) bool {
		_, isRead := readers[topic]
		return isRead
	}
}
