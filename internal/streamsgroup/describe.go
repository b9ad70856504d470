package streamsgroup

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

// Describe fills in the description of a group, as of the high watermark.
func Describe(c *groups.Coordinator, d *kmsg.StreamsGroupDescribeResponseGroup) *code.Error {
	seat, taken := c.Seat(Type, d.Group)
	if taken {
		return errNoGroup(d.Group)
	}
	s, exists := seat.Committed().(*state)
	if !exists {
		return errNoGroup(d.Group)
	}
	g := seat.Guest.(*group)
	d.State, d.Epoch, d.AssignmentEpoch = s.name(), s.version.epoch, s.targetVersion.epoch
	d.AssignorName, d.Topology = new(assignorName), s.topology.described(g.plan)
	for _, id := range s.Members() {
		m := s.describedMember(id)
		m.TaskOffsets, m.TaskEndOffsets = g.positions[id].offsets, g.positions[id].endOffsets
		d.Members = append(d.Members, m)
	}
	return nil
}

// described shows the partition counts of internal topics once the topics fit, and until then those asked for.
func (t *topology) described(p *plan) *kmsg.StreamsGroupDescribeResponseGroupTopology {
	d := &kmsg.StreamsGroupDescribeResponseGroupTopology{
		Subtopologies: []kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{},
	}
	for _, sub := range t.all() {
		if p.isReady() {
			sub.StateChangelogTopics = p.sized(sub.StateChangelogTopics)
			sub.RepartitionSourceTopics = p.sized(sub.RepartitionSourceTopics)
		}
		d.Subtopologies = append(d.Subtopologies, kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{
			SubtopologyID: sub.SubtopologyID, SourceTopics: sortedSet(sub.SourceTopics),
			RepartitionSinkTopics: sortedSet(sub.RepartitionSinkTopics),
			StateChangelogTopics:  sub.StateChangelogTopics, RepartitionSourceTopics: sub.RepartitionSourceTopics,
		})
	}
	if t != nil {
		d.Epoch = t.Epoch
	}
	return d
}

func (s *state) describedMember(id string) kmsg.StreamsGroupDescribeResponseGroupMember {
	p, h := s.profiles.Get(id), s.holdings.Get(id)
	m := kmsg.StreamsGroupDescribeResponseGroupMember{
		MemberID: id, MemberEpoch: h.epoch, InstanceID: p.instanceID, RackID: p.rack, ClientID: p.clientID,
		ClientHost: p.host, TopologyEpoch: p.topologyEpoch, ProcessID: p.process,
		Assignment: h.assigned.described(), TargetAssignment: s.targets.Get(id).described(),
	}
	if e := p.endpoint; e != nil {
		m.UserEndpoint = &kmsg.StreamsGroupDescribeResponseGroupMemberUserEndpoint{Host: e.Host, Port: e.Port}
	}
	for _, tag := range p.tags {
		m.ClientTags = append(m.ClientTags,
			kmsg.StreamsGroupDescribeResponseGroupMemberClientTag{Key: tag.key, Value: tag.value})
	}
	return m
}
