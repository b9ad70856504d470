package groups

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/consumergroup"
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
	switch offered := assignor.Known(configuredAssignors); {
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
		return code.Errorf(code.UnsupportedAssignor, "there is no assignor %.255q; the broker has %q",
			*req.ServerAssignor, offered)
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
func (c *Coordinator) ConsumerHeartbeat(
	from Caller, req *kmsg.ConsumerGroupHeartbeatRequest, reply func(*kmsg.ConsumerGroupHeartbeatResponse),
) {
	resp, appended := &heartbeatAnswer{MemberID: new(req.MemberID), MemberEpoch: req.MemberEpoch}, code.None
	d, err := c.draftFor(req)
	mayMatch := err == nil && req.MemberEpoch >= joinEpoch && d.mayMatch(from)
	switch {
	case err != nil:
	case req.MemberEpoch < joinEpoch:
		if err = d.Identify(req.MemberID, req.InstanceID); err == nil {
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
	if req.MemberEpoch != joinEpoch || c.isGuest(req.Group) {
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
	h := d.Holdings.Get(req.MemberID)
	h.Epoch, h.Assigned, h.Revoking = awayEpoch, h.Assigned.HeldSince(0), nil
	d.put(consumergroup.HoldingKey, req.MemberID, &h)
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
	holder, taken := d.Static(req.InstanceID)
	switch {
	case req.MemberEpoch != joinEpoch:
		if err := cmp.Or(d.Identify(id, req.InstanceID), checkHeartbeatEpoch(d.Holdings.Get(id), req)); err != nil {
			return err
		}
	case !taken:
	case d.Holdings.Get(holder).Epoch == awayEpoch || d.Profiles.Get(holder).Classic != nil:
		d.succeed(holder, id)
	default:
		return code.Errorf(code.UnreleasedInstanceID, "the member %.255q has the instance id %.255q, and has not left",
			holder, *req.InstanceID)
	}
	if regex := req.SubscribedTopicRegex; regex != nil && *regex != d.Profiles.Get(id).Regex {
		return checkRegex(*regex)
	}
	return nil
}

// checkHeartbeatEpoch forgives a member that may have missed the answer with its new epoch.
func checkHeartbeatEpoch(h consumergroup.Holding, req *heartbeat) *code.Error {
	isForeign := func(t kmsg.ConsumerGroupHeartbeatRequestTopic) bool { // even if it lists no partition
		own, _ := h.Assigned.Split(func(p assignor.Partition) bool { return p.Topic == t.TopicID })
		return len(own) == 0
	}
	missed := req.MemberEpoch < h.Epoch && req.MemberEpoch == h.PreviousEpoch &&
		req.Topics != nil && ownedIn(req).Within(h.Assigned) && !slices.ContainsFunc(req.Topics, isForeign)
	if req.MemberEpoch == h.Epoch || missed {
		return nil
	}
	return code.Errorf(code.FencedMemberEpoch,
		"the member's epoch is %d, not %d: it must give up its partitions and join again", h.Epoch, req.MemberEpoch)
}

// ownedIn returns nil if the heartbeat does not say what its member owns.
func ownedIn(req *heartbeat) assignor.Set {
	if req.Topics == nil {
		return nil
	}
	owned := assignor.Set{}
	for _, t := range req.Topics {
		assignor.Add(owned, t.TopicID, t.Partitions)
	}
	return owned
}

// profileAfter returns the profile after a heartbeat, which leaves out what has not changed.
func profileAfter(p consumergroup.Profile, req *heartbeat) consumergroup.Profile {
	p.InstanceID, p.Rack = cmp.Or(req.InstanceID, p.InstanceID), cmp.Or(req.RackID, p.Rack)
	p.Assignor = cmp.Or(req.ServerAssignor, p.Assignor)
	p.Regex, p.Classic = *cmp.Or(req.SubscribedTopicRegex, &p.Regex), nil
	if req.RebalanceTimeoutMillis != -1 {
		p.RebalanceMillis = req.RebalanceTimeoutMillis
	}
	if req.SubscribedTopicNames != nil {
		p.Topics = sortedSet(req.SubscribedTopicNames)
	}
	return p
}

func (d *draft) beat(from Caller, req *heartbeat, resp *heartbeatAnswer) (refusal int16) {
	id := *resp.MemberID
	before := d.Holdings.Get(id)
	resubscribes := d.hear(from, id, profileAfter(d.Profiles.Get(id), req))
	d.pursue(from, id, ownedIn(req), resubscribes)
	if refusal = d.store(); refusal != code.None {
		return refusal
	}
	h := d.Holdings.Get(id)
	if d.g.heardFrom(id, from); !h.Equal(before) {
		d.g.watchRevocation(id)
	}
	resp.MemberEpoch = h.Epoch
	resp.HeartbeatIntervalMillis = int32(d.c.host.GroupSetting(d.g.id, "consumer.heartbeat.interval.ms").Int())
	// A client sends every field when it joins, and after an error.
	full := req.RebalanceTimeoutMillis != -1 && req.Topics != nil &&
		(req.SubscribedTopicNames != nil || req.SubscribedTopicRegex != nil)
	if full || len(h.Assigned) != len(before.Assigned) || !h.Assigned.Within(before.Assigned) {
		resp.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
		for _, t := range assignor.ByTopic(h.Assigned) {
			resp.Assignment.Topics = append(resp.Assignment.Topics,
				kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{TopicID: t.TopicID, Partitions: t.Partitions})
		}
	}
	return code.None
}
