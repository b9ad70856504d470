package groups

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/consumergroup"
)

// consumerGroup is a KIP-848 group. The coordinator computes a target, and each member moves towards
// it at its own pace. All but its timers is in the log, so a new coordinator carries on mid-rebalance.
//
// Invariants, between calls:
//   - Its state changes only when a draft is stored, and keeps the invariants of consumergroup.State.
//   - While the coordinator serves, presence has exactly the members.
type consumerGroup struct {
	c        *Coordinator
	id       string
	presence map[string]*presence
	// stale says that the next heartbeat must look at its topics, because the cluster has changed one.
	stale bool
	// checkedAt is the metadata's revision when it last looked for such changes.
	checkedAt int64
	// matchedAt is the metadata's offset when it last matched its regular expressions.
	matchedAt int64
	// The client times at which it last computed a target and matched regular expressions.
	assignedAtClient, matchedAtClient clock.Time
}

// presence is what only the present coordinator knows about a member.
type presence struct {
	contact
	// deadline ends the wait for a revocation, or for a classic member's join or sync.
	session, deadline *clock.Timer
	owesJoin          bool
}

func (c *Coordinator) newConsumerGroup(id string) *consumerGroup {
	return &consumerGroup{c: c, id: id, presence: map[string]*presence{}, stale: true, matchedAt: -1}
}

// newConsumerID returns a member id in the form that a KIP-848 client gives itself.
func (c *Coordinator) newConsumerID() string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], c.env.Random.Uint64())
	binary.BigEndian.PutUint64(id[8:], c.env.Random.Uint64())
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// consumer returns a KIP-848 group, or nil.
func (c *Coordinator) consumer(id string) *consumerGroup {
	g, _ := c.groups[id].(*consumerGroup)
	return g
}

// state returns the group as of the end of the log.
func (g *consumerGroup) state() *consumergroup.State { return g.c.latest.consumers[g.id] }

func (g *consumerGroup) isEmpty() bool { return g.state().Size() == 0 }

func (g *consumerGroup) tombstones() (records []record) {
	for _, r := range g.state().Tombstones(g.id) {
		records = append(records, consumerRecord{r})
	}
	return records
}

func (g *consumerGroup) admitOffsetDelete() (refusal int16) { return code.None }

func (g *consumerGroup) retainedSince(o Offset) (millis int64, begun bool) {
	return o.CommitTimestamp, true
}

func (g *consumerGroup) subscription() func(topic string) bool {
	topics := g.state().AllSubscribed()
	return func(topic string) bool { return topics[topic] }
}

// firstEpochCommit is the first version of OffsetCommit whose generation may be a member epoch.
const firstEpochCommit = 9

func (g *consumerGroup) admitCommit(_ Caller, req *kmsg.OffsetCommitRequest) (refusal int16) {
	if p, known := g.state().Profiles.Lookup(req.MemberID); known && p.Classic == nil && req.Version < firstEpochCommit {
		return code.UnsupportedVersion
	}
	return g.admitEpoch(req)
}

// admitEpoch lets a member that has missed a new epoch commit on the partitions that it has kept.
func (g *consumerGroup) admitEpoch(req *kmsg.OffsetCommitRequest) (refusal int16) {
	if req.Generation < 0 && g.isEmpty() {
		return code.None
	}
	h := g.state().Holdings.Get(req.MemberID)
	held := h.Held()
	refusal = g.state().CheckEpoch(req.MemberID, req.Generation)
	if refusal == code.UnknownMemberID || req.Generation >= h.Epoch || g.c.env.Kafka.ExactCommitEpoch {
		return refusal
	}
	for _, t := range req.Topics {
		topic := cmp.Or(g.c.image().Topic(t.Topic), g.c.image().TopicByID(t.TopicID))
		for _, p := range t.Partitions {
			if topic.Partition(p.Partition) == nil || g.c.isTooLarge(text(p.Metadata)) {
				continue // it has an error of its own
			}
			since, holds := held[assignor.Partition{Topic: topic.ID, Index: p.Partition}]
			if !holds || since > req.Generation {
				return refusal
			}
		}
	}
	return code.None
}

// AdmitFetch checks the member that asks for a KIP-848 group's offsets, if the request names one.
func (c *Coordinator) AdmitFetch(req kmsg.OffsetFetchRequestGroup, stable bool) (refusal int16) {
	if g, ok := c.consuming(req.Group); ok {
		return g.AdmitFetch(req, stable)
	}
	s := c.visible().consumers[req.Group]
	if stable {
		s = c.latest.consumers[req.Group]
	}
	switch {
	case s == nil || req.MemberID == nil && req.MemberEpoch < 0:
		return code.None
	case req.MemberID == nil:
		return code.UnknownServerError
	}
	return s.CheckEpoch(*req.MemberID, req.MemberEpoch)
}

// shown returns the partitions that ConsumerGroupDescribe lists as a member's.
func (c *Coordinator) shown(h consumergroup.Holding) assignor.Set {
	if c.env.Kafka.EarlyConsumerGroups {
		return h.Assigned
	}
	return h.Held()
}

// text returns "" for nil.
func text(s *string) string { return *cmp.Or(s, new("")) }

func (g *consumerGroup) rebalance(why string) {
	d := g.draft()
	d.raiseEpoch(why)
	d.store()
}

func (g *consumerGroup) evict(why string, chosen func(id string, connected bool) bool) {
	spared := func(id string) bool { return !chosen(id, g.presence[id].connected()) }
	g.remove(why, slices.DeleteFunc(g.state().Members(), spared)...)
}

// remove takes members out. If only classic ones are left, the group turns classic.
func (g *consumerGroup) remove(why string, members ...string) (refusal int16) {
	if len(members) == 0 {
		return code.None
	}
	d := g.draft()
	for _, id := range members {
		d.note("loses " + id + ": " + why)
		d.removeMember(id)
	}
	for _, regex := range g.state().Regexes() {
		d.dropIfUnused(regex)
	}
	if d.mayDowngrade() {
		return d.downgrade(d.Members(), true)
	}
	if d.raiseEpoch("a member was removed"); d.Size() == 0 && !g.c.env.Kafka.EarlyConsumerGroups {
		// The next to join need not wait.
		d.put(consumergroup.TargetVersionKey, "", &consumergroup.TargetVersion{Epoch: d.Version.Epoch})
	}
	return d.store()
}

func (g *consumerGroup) activate() {
	for _, id := range g.state().Members() {
		g.follow(id)
	}
}

// follow starts the timers of a member that has come, or stops those of one that has gone.
func (g *consumerGroup) follow(member string) {
	switch p, stays := g.state().Profiles.Lookup(member); {
	case stays && g.presence[member] == nil:
		g.presence[member] = &presence{contact: contactAt(p.Host)}
		g.renewSession(member)
		g.watchRevocation(member)
	case !stays && g.presence[member] != nil:
		g.forget(member)
	}
}

func (g *consumerGroup) close() {
	for id := range g.presence {
		g.forget(id)
	}
}

func (g *consumerGroup) forget(member string) {
	g.presence[member].session.Stop()
	g.presence[member].deadline.Stop()
	delete(g.presence, member)
}

func (g *consumerGroup) heardFrom(member string, from Caller) {
	g.presence[member].heardFrom(from)
	g.renewSession(member)
}

func (g *consumerGroup) renewSession(member string) {
	timeout := g.c.host.GroupSetting(g.id, "consumer.session.timeout.ms").Millis()
	if classic := g.state().Profiles.Get(member).Classic; classic != nil {
		timeout = clock.Millis(classic.SessionMillis)
	}
	p := g.presence[member]
	p.session.Stop()
	p.session = g.c.timers(p.simulated).After(g.c.env.Scope, timeout, func() {
		g.remove("its session timed out", member)
	})
}

// setDeadline gives a member its rebalance timeout for a task.
func (g *consumerGroup) setDeadline(member, task string) {
	p, timeout := g.presence[member], clock.Millis(g.state().Profiles.Get(member).RebalanceMillis)
	p.deadline.Stop()
	p.deadline = g.c.timers(p.simulated).After(g.c.env.Scope, timeout, func() {
		g.remove("it did not "+task+" within the rebalance timeout", member)
	})
}

// watchRevocation follows a change of a member's holding.
func (g *consumerGroup) watchRevocation(member string) {
	s := g.state()
	if s.Holdings.Get(member).Progress == consumergroup.Revoking && s.Profiles.Get(member).Classic == nil {
		g.setDeadline(member, "give up its partitions")
	} else {
		g.presence[member].deadline.Stop()
	}
}

func (g *consumerGroup) summary() Summary {
	s := g.state()
	summary := Summary{
		ID: g.id, Type: "consumer", State: stateName(s), ProtocolType: consumerProtocol,
		Protocol: g.c.chooseAssignor(s.AssignorVotes(nil)), Generation: s.Version.Epoch,
	}
	for _, id := range s.Members() {
		p := s.Profiles.Get(id)
		m := MemberSummary{ID: id, InstanceID: text(p.InstanceID), ClientID: p.ClientID, Host: p.Host}
		for _, t := range assignor.WithNames(s.Holdings.Get(id).Held(), g.c.image()) {
			for _, index := range t.Partitions {
				m.Assigned = append(m.Assigned, Partition{t.Topic, index})
			}
		}
		slices.SortFunc(m.Assigned, comparePartitions)
		summary.Members = append(summary.Members, m)
		summary.Subscribed = append(summary.Subscribed, s.Subscribed(id)...)
	}
	return summary
}

// DescribeConsumers fills in the description of a KIP-848 group, as of the high watermark.
func (c *Coordinator) DescribeConsumers(d *kmsg.ConsumerGroupDescribeResponseGroup) (found bool) {
	s := c.visible().consumers[d.Group]
	if s == nil {
		return false
	}
	d.State, d.Epoch, d.AssignmentEpoch = stateName(s), s.Version.Epoch, s.TargetVersion.Epoch
	d.AssignorName = c.chooseAssignor(s.AssignorVotes(nil))
	for _, id := range s.Members() {
		p, h := s.Profiles.Get(id), s.Holdings.Get(id)
		m := kmsg.ConsumerGroupDescribeResponseGroupMember{
			MemberID: id, InstanceID: p.InstanceID, RackID: p.Rack, MemberEpoch: h.Epoch,
			ClientID: p.ClientID, ClientHost: p.Host, SubscribedTopics: p.Topics, SubscribedTopicRegex: &p.Regex,
			Assignment:       kmsg.Assignment{TopicPartitions: assignor.WithNames(c.shown(h), c.image())},
			TargetAssignment: kmsg.Assignment{TopicPartitions: assignor.WithNames(s.Targets.Get(id).Set, c.image())},
		}
		if p.Classic == nil {
			m.MemberType = 1
		}
		d.Members = append(d.Members, m)
	}
	return true
}

func stateName(s *consumergroup.State) string {
	switch {
	case s.Size() == 0:
		return Empty
	case s.Version.Epoch > s.TargetVersion.Epoch:
		return Assigning
	case !s.AllSettled():
		return Reconciling
	}
	return Stable
}
