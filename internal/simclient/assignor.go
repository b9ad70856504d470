package simclient

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// assignor is the one that every client has, so that simulated and real members can share a group.
const assignor = "range"

// plan is a group leader's division of the topics among the members.
type plan struct {
	members []string // sorted
	shares  []share
}

type share struct {
	topic   *topic
	readers []int // indexes of members
	// partitions is how many the topic had when it was divided.
	partitions int
}

func newPlan(c *client, members []kmsg.JoinGroupResponseMember) *plan {
	p := &plan{}
	byID := func(a, b kmsg.JoinGroupResponseMember) int { return strings.Compare(a.MemberID, b.MemberID) }
	for i, m := range slices.SortedFunc(slices.Values(members), byID) {
		p.members = append(p.members, m.MemberID)
		var subscription kmsg.ConsumerMemberMetadata
		if subscription.ReadFrom(m.ProtocolMetadata) != nil {
			continue // it gets no partitions
		}
		for _, name := range subscription.Topics {
			j := slices.IndexFunc(p.shares, func(s share) bool { return s.topic.name == name })
			if j < 0 {
				j, p.shares = len(p.shares), append(p.shares, share{topic: c.topic(name)})
			}
			p.shares[j].readers = append(p.shares[j].readers, i)
		}
	}
	return p
}

// informed reports whether a broker has answered for each topic.
func (p *plan) informed() bool {
	return !slices.ContainsFunc(p.shares, func(s share) bool {
		return len(s.topic.leaders) == 0 && s.topic.refusal == code.None
	})
}

func (p *plan) outdated() bool {
	return slices.ContainsFunc(p.shares, func(s share) bool { return len(s.topic.leaders) != s.partitions })
}

// assign gives each reader of a topic a run of its partitions. The first get one more if there is a remainder.
func (p *plan) assign() []kmsg.SyncGroupRequestGroupAssignment {
	assignments := make([]kmsg.ConsumerMemberAssignment, len(p.members))
	for i := range p.shares {
		s := &p.shares[i]
		s.partitions = len(s.topic.leaders)
		next := 0
		for turn, reader := range s.readers {
			run := kmsg.ConsumerMemberAssignmentTopic{Topic: s.topic.name}
			for range (s.partitions + len(s.readers) - 1 - turn) / len(s.readers) {
				run.Partitions = append(run.Partitions, int32(next))
				next++
			}
			assignments[reader].Topics = append(assignments[reader].Topics, run)
		}
	}
	encoded := make([]kmsg.SyncGroupRequestGroupAssignment, len(p.members))
	for i, id := range p.members {
		encoded[i].MemberID, encoded[i].MemberAssignment = id, assignments[i].AppendTo(nil)
	}
	return encoded
}

// partitionsIn reads an assignment. One that is empty or malformed gives no partitions.
func partitionsIn(encoded []byte, topic string) (partitions []int32) {
	var assignment kmsg.ConsumerMemberAssignment
	if assignment.ReadFrom(encoded) != nil {
		return nil
	}
	for _, t := range assignment.Topics {
		if t.Topic == topic {
			partitions = append(partitions, t.Partitions...)
		}
	}
	slices.Sort(partitions)
	return slices.DeleteFunc(slices.Compact(partitions), func(p int32) bool { return p < 0 })
}
