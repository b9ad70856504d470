package shareapi

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/shareleader"
)

// The session epochs that have a meaning of their own.
const (
	openEpoch  = 0
	closeEpoch = -1
)

// sharer is a member of a group. The leader takes its word for that.
type sharer struct{ group, member string }

// session is what a broker remembers of a member between its requests. Locks belong to the member, not to this.
type session struct {
	sharer
	opener     *frontend.Conn
	next       int32 // the epoch of the next request
	partitions []*sessionPartition
}

type sessionPartition struct {
	node.Key
	// unreported says that the next answer lists it even without records.
	unreported bool
}

// sessions are those of one process.
type sessions struct {
	proc     *node.Process
	bySharer map[sharer]*session
	// perGroup counts them.
	perGroup map[string]int
}

func sessionsOf(p *node.Process) *sessions {
	return node.Local(p, func(p *node.Process) *sessions {
		return &sessions{proc: p, bySharer: map[sharer]*session{}, perGroup: map[string]int{}}
	})
}

func identify(group, member *string) (sharer, *code.Error) {
	if group == nil || member == nil || *member == "" {
		return sharer{}, code.Errorf(code.InvalidRequest, "the request needs a group and a member id")
	}
	return sharer{*group, *member}, nil
}

// open replaces the member's session, if it has one.
func (all *sessions) open(who sharer, conn *frontend.Conn) (*session, *code.Error) {
	if all.bySharer[who] == nil {
		if most := all.proc.Setting("group.share.max.share.sessions").Count(); len(all.bySharer) >= most {
			return nil, code.Errorf(code.ShareSessionLimitReached,
				"the broker has the %d sessions that group.share.max.share.sessions allows", most)
		}
		all.perGroup[who.group]++
	}
	s := &session{sharer: who, opener: conn, next: 1}
	all.bySharer[who] = s
	// Posted, so that a process which ends with its connections releases nothing.
	conn.WhenClosed(who, func() { all.proc.Post(func() { all.disconnected(who, conn) }) })
	return s, nil
}

// resume finds the session of a request that opens none, and counts its epoch up.
func (all *sessions) resume(who sharer, epoch int32) (*session, *code.Error) {
	switch s := all.bySharer[who]; {
	case epoch == openEpoch:
		return nil, code.Errorf(code.InvalidShareSessionEpoch, "only ShareFetch can open a session")
	case s == nil:
		return nil, code.Errorf(code.ShareSessionNotFound, "the member has no session on broker %d", all.proc.ID)
	case epoch == closeEpoch:
		return s, nil
	case epoch != s.next:
		return nil, code.Errorf(code.InvalidShareSessionEpoch, "the session's next epoch is %d, not %d", s.next, epoch)
	default:
		s.next = s.next%math.MaxInt32 + 1
		return s, nil
	}
}

// end releases what the member holds on the session's partitions. Locks on those that it has forgotten must run out.
func (all *sessions) end(s *session) {
	if all.bySharer[s.sharer] != s {
		return
	}
	delete(all.bySharer, s.sharer)
	if all.perGroup[s.group]--; all.perGroup[s.group] == 0 {
		delete(all.perGroup, s.group)
	}
	for _, p := range s.partitions {
		if sp := shareleader.Of(all.proc, s.group).Find(p.Key); sp != nil && sp.Window != nil {
			sp.Window.Release(s.member)
		}
	}
}

// disconnected also drops the group's share partitions with its last session, as Kafka does.
func (all *sessions) disconnected(who sharer, conn *frontend.Conn) {
	if s := all.bySharer[who]; s != nil && s.opener == conn {
		all.end(s)
	}
	if all.perGroup[who.group] == 0 {
		shareleader.Of(all.proc, who.group).Drop()
	}
}

// after returns a session's partitions once a request has added and forgotten some.
func after(before []*sessionPartition, req *kmsg.ShareFetchRequest) []*sessionPartition {
	if len(req.Topics) == 0 && len(req.ForgottenTopicsData) == 0 {
		return before
	}
	partitions, stays := slices.Clone(before), make(map[node.Key]bool, len(before))
	for _, p := range before {
		stays[p.Key] = true
	}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			if key := (node.Key{TopicID: t.TopicID, Index: p.Partition}); !stays[key] {
				stays[key], partitions = true, append(partitions, &sessionPartition{key, true})
			}
		}
	}
	for _, t := range req.ForgottenTopicsData {
		for _, index := range t.Partitions {
			delete(stays, node.Key{TopicID: t.TopicID, Index: index})
		}
	}
	return slices.DeleteFunc(partitions, func(p *sessionPartition) bool { return !stays[p.Key] })
}
