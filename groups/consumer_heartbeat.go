package groups

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// The member epochs that have a meaning of their own.
const (
	joinEpoch  = 0
	leaveEpoch = -1
	awayEpoch  = -2 // a static member leaves, and keeps its place
)

type (
	heartbeat       = kmsg.ConsumerGroupHeartbeatRequest
	heartbeatAnswer = kmsg.ConsumerGroupHeartbeatResponse
)

// CheckHeartbeat refuses a ConsumerGroupHeartbeat that no group could take. Any broker does so.
func CheckHeartbeat(req *kmsg.ConsumerGroupHeartbeatRequest, configuredAssignors []string) *code.Error {
	blank := func(s *string) bool { return s != nil && strings.TrimSpace(*s) == "" }
	joins, fault := req.MemberEpoch == joinEpoch, ""
	switch offered := knownAssignors(configuredAssignors); {
	case blank(&req.MemberID) && (req.Version >= 1 || req.MemberEpoch > joinEpoch || req.MemberEpoch == leaveEpoch):
		fault = "the member id is empty"
	case blank(&req.Group) || blank(req.InstanceID) || blank(req.RackID):
		fault = "the group, instance id or rack is empty"
	case joins && req.RebalanceTimeoutMillis == -1:
		fault = "a join needs a rebalance timeout"
	case joins && (req.Topics == nil || len(req.Topics) > 0):
		fault = "a join needs an empty list of owned partitions"
	case joins && req.SubscribedTopicNames == nil && req.SubscribedTopicRegex == nil:
		fault = "a join needs topic names or a regular expression"
	case req.MemberEpoch == awayEpoch && req.InstanceID == nil:
		fault = "the member epoch -2 needs an instance id"
	case req.MemberEpoch < awayEpoch:
		fault = "the member epoch is below -2"
	case req.ServerAssignor != nil && !slices.Contains(offered, *req.ServerAssignor):
		return code.Errorf(code.UnsupportedAssignor, "there is no assignor %.255q; the broker has %q", *req.ServerAssignor, offered)
	default:
		return nil
	}
	return code.Errorf(code.InvalidRequest, "%s", fault)
}

// RefuseHeartbeat returns a ConsumerGroupHeartbeat response with an error.
func RefuseHeartbeat(err *code.Error) *kmsg.ConsumerGroupHeartbeatResponse {
	resp := &heartbeatAnswer{}
	resp.ErrorCode, resp.ErrorMessage = err.Wire()
	return resp
}

// ConsumerHeartbeat handles a ConsumerGroupHeartbeat that has passed CheckHeartbeat.
func (c *Coordinator) ConsumerHeartbeat(from Caller, req *kmsg.ConsumerGroupHeartbeatRequest, reply func(*kmsg.ConsumerGroupHeartbeatResponse)) {
	resp, appended := &heartbeatAnswer{MemberID: new(req.MemberID), MemberEpoch: req.MemberEpoch}, code.None
	d, err := c.draftFor(req)
	mayMatch := err == nil && req.MemberEpoch >= joinEpoch && d.mayMatch(from)
	switch {
	case err != nil:
	case req.MemberEpoch < joinEpoch:
		if err = d.identify(req.MemberID, req.InstanceID); err == nil {
			appended = d.leave(req)
		}
	default:
		if req.MemberID == "" {
			*resp.MemberID = c.newConsumerID()
		}
		if err = d.seat(*resp.MemberID, req); err == nil {
			appended = d.beat(from, req, resp)
		}
	}
	if err != nil {
		reply(RefuseHeartbeat(err))
		return
	}
	c.await(appended, func(refusal int16) {
		if refusal != code.None {
			resp = &heartbeatAnswer{ErrorCode: refusal}
		}
		reply(resp)
	})
	if g := c.consumer(req.Group); g != nil && mayMatch {
		g.matchTopics(from)
	}
}

// draftFor finds the group. A join creates it, or converts a classic one.
func (c *Coordinator) draftFor(req *heartbeat) (*draft, *code.Error) {
	if g := c.consumer(req.Group); g != nil {
		return g.draft(), nil
	}
	if req.MemberEpoch != joinEpoch {
		return nil, code.Errorf(code.GroupIDNotFound, "there is no consumer group %.255q", req.Group)
	}
	d := c.newConsumerGroup(req.Group).draft()
	if old := c.classic(req.Group); old != nil {
		return d, d.upgrade(old)
	}
	return d, nil
}

func (d *draft) leave(req *heartbeat) (refusal int16) {
	if req.MemberEpoch == leaveEpoch {
		return d.g.remove("it leaves", req.MemberID)
	}
	h := d.holdings[req.MemberID]
	h.epoch, h.assigned, h.revoking = awayEpoch, h.assigned.heldSince(0), nil
	d.put(holdingKey, req.MemberID, &h)
	d.note("keeps the place of " + req.MemberID + ", which leaves")
	if refusal = d.store(); refusal == code.None {
		d.g.presence[req.MemberID].deadline.Stop()
	}
	return refusal
}

// seat checks that the sender is a member in good standing, or may become one.
func (d *draft) seat(id string, req *heartbeat) *code.Error {
	if err := d.admit(id, req.InstanceID); err != nil {
		return err
	}
	holder, taken := d.static(req.InstanceID)
	switch {
	case req.MemberEpoch != joinEpoch:
		if err := cmp.Or(d.identify(id, req.InstanceID), d.holdings[id].checkHeartbeatEpoch(req)); err != nil {
			return err
		}
	case !taken:
	case d.holdings[holder].epoch == awayEpoch || d.profiles[holder].classic != nil:
		d.succeed(holder, id)
	default:
		return code.Errorf(code.UnreleasedInstanceID, "the member %.255q has the instance id %.255q, and has not left", holder, *req.InstanceID)
	}
	if regex := req.SubscribedTopicRegex; regex != nil && *regex != d.profiles[id].regex {
		return checkRegex(*regex)
	}
	return nil
}

// checkHeartbeatEpoch forgives a member that may have missed the answer with its new epoch.
func (h holding) checkHeartbeatEpoch(req *heartbeat) *code.Error {
	isForeign := func(t kmsg.ConsumerGroupHeartbeatRequestTopic) bool { // even if it lists no partition
		own, _ := h.assigned.split(func(p partitionID) bool { return p.topic == t.TopicID })
		return len(own) == 0
	}
	missed := req.MemberEpoch < h.epoch && req.MemberEpoch == h.previousEpoch &&
		req.Topics != nil && ownedIn(req).within(h.assigned) && !slices.ContainsFunc(req.Topics, isForeign)
	if req.MemberEpoch == h.epoch || missed {
		return nil
	}
	return code.Errorf(code.FencedMemberEpoch, "the member's epoch is %d, not %d: it must give up its partitions and join again", h.epoch, req.MemberEpoch)
}

// ownedIn returns nil if the heartbeat does not say what its member owns.
func ownedIn(req *heartbeat) share {
	if req.Topics == nil {
		return nil
	}
	owned := share{}
	for _, t := range req.Topics {
		owned.add(t.TopicID, t.Partitions)
	}
	return owned
}

// with returns the profile after a heartbeat, which leaves out what has not changed.
func (p profile) with(req *heartbeat) profile {
	p.instanceID, p.rack, p.assignor = cmp.Or(req.InstanceID, p.instanceID), cmp.Or(req.RackID, p.rack), cmp.Or(req.ServerAssignor, p.assignor)
	p.regex, p.classic = *cmp.Or(req.SubscribedTopicRegex, &p.regex), nil
	if req.RebalanceTimeoutMillis != -1 {
		p.rebalanceMillis = req.RebalanceTimeoutMillis
	}
	if req.SubscribedTopicNames != nil {
		p.topics = sortedSet(req.SubscribedTopicNames)
	}
	return p
}

func (d *draft) beat(from Caller, req *heartbeat, resp *heartbeatAnswer) (refusal int16) {
	id := *resp.MemberID
	before := d.holdings[id]
	resubscribes := d.hear(from, id, d.profiles[id].with(req))
	d.pursue(from, id, ownedIn(req), resubscribes)
	if refusal = d.store(); refusal != code.None {
		return refusal
	}
	h := d.holdings[id]
	if d.g.heardFrom(id, from); !h.equal(before) {
		d.g.watchRevocation(id)
	}
	resp.MemberEpoch, resp.HeartbeatIntervalMillis = h.epoch, int32(d.c.host.GroupSetting(d.g.id, "consumer.heartbeat.interval.ms").Int())
	// A client sends every field when it joins, and after an error.
	full := req.RebalanceTimeoutMillis != -1 && req.Topics != nil && (req.SubscribedTopicNames != nil || req.SubscribedTopicRegex != nil)
	if full || len(h.assigned) != len(before.assigned) || !h.assigned.within(before.assigned) {
		resp.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
		for _, t := range h.assigned.byTopic() {
			resp.Assignment.Topics = append(resp.Assignment.Topics, kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{TopicID: t.TopicID, Partitions: t.Partitions})
		}
	}
	return code.None
}
