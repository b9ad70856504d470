package streamsgroup

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

type heartbeat = kmsg.StreamsGroupHeartbeatRequest

const (
	standbysSetting = "streams.num.standby.replicas"
	tagsSetting     = "streams.rack.aware.assignment.tags"
)

// Answer is the response to a heartbeat, and the internal topics that the broker should now create.
type Answer struct {
	*kmsg.StreamsGroupHeartbeatResponse
	Lacking []kmsg.TopicInfo
}

// Explain adds to the status of the lacking topics why they were not created.
func (a Answer) Explain(why string) {
	for i, s := range a.Status {
		if s.StatusCode == missingInternalTopics {
			a.Status[i].StatusDetail += "; " + why
		}
	}
}

// Refuse returns the response with an error, or with nil one that is still to be filled in.
func Refuse(err *code.Error) *kmsg.StreamsGroupHeartbeatResponse {
	resp := kmsg.NewPtrStreamsGroupHeartbeatResponse()
	resp.ErrorCode, resp.ErrorMessage = err.Wire()
	resp.Status = []status{}
	return resp
}

// Heartbeat handles one that has passed CheckHeartbeat.
func Heartbeat(c *groups.Coordinator, from groups.Caller, req *kmsg.StreamsGroupHeartbeatRequest, reply func(Answer)) {
	answer, appended := Answer{StreamsGroupHeartbeatResponse: Refuse(nil)}, code.None
	answer.MemberID, answer.MemberEpoch = req.MemberID, req.MemberEpoch
	g, err := find(c, req)
	switch {
	case err != nil:
	case req.MemberEpoch < joinEpoch:
		g.heedShutdown(req) // even from a member that has been removed
		if err = g.state().identify(req); err == nil {
			appended = g.leave(req)
		}
	default:
		isNew := !g.seat.Exists()
		isFirstOfName := isNew && !isNamed(c, req.Group)
		var b *beat
		if b, err = g.begin(req); err == nil {
			answer.Lacking, appended = b.plan.lacking, b.finish(from, answer.StreamsGroupHeartbeatResponse)
		}
		if isNew { // Kafka reads a group that it has only just created back from its records
			g.memory = memory{}
		}
		if isFirstOfName {
			answer.EndpointInformationEpoch = 0
		}
	}
	if err != nil {
		reply(Answer{StreamsGroupHeartbeatResponse: Refuse(err)})
		return
	}
	g.seat.Await(appended, func(refusal int16) {
		if refusal != code.None {
			answer = Answer{StreamsGroupHeartbeatResponse: Refuse(&code.Error{Code: refusal})}
		}
		reply(answer)
	})
}

func isNamed(c *groups.Coordinator, id string) bool {
	_, exists := c.Summary(id)
	return exists
}

// LackingAtJoin returns what Heartbeat would find lacking, if the request is a join that it would take. It changes
// nothing.
func LackingAtJoin(c *groups.Coordinator, req *kmsg.StreamsGroupHeartbeatRequest) []kmsg.TopicInfo {
	if g, err := find(c, req); err == nil && req.MemberEpoch == joinEpoch {
		if b, err := g.begin(req); err == nil {
			return b.plan.lacking
		}
	}
	return nil
}

func (g *group) leave(req *heartbeat) (refusal int16) {
	if req.MemberEpoch == leaveEpoch {
		return g.remove("it leaves", req.MemberID)
	}
	d := g.draft()
	h := d.holdings.Get(req.MemberID)
	h.epoch, h.revoking, h.assigned.active = awayEpoch, assignment{}, tasksIn(listsOf(h.assigned.active))
	d.put(holdingKey, req.MemberID, &h)
	d.note("keeps the place of " + req.MemberID + ", which leaves")
	refusal = d.store()
	g.watchRevocation(req.MemberID)
	return refusal
}

func (g *group) heedShutdown(req *heartbeat) {
	if req.ShutdownApplication && g.shutdownBy == "" {
		g.shutdownBy = req.MemberID
		g.seat.Host().Note(g.seat.ID, "is to shut down: "+req.MemberID+" asked for it")
	}
}

// beat is the heartbeat of a member that joins or stays.
type beat struct {
	*draft
	req      *heartbeat
	plan     *plan
	statuses []status
}

// begin does all that can refuse a heartbeat, and changes nothing.
func (g *group) begin(req *heartbeat) (b *beat, err *code.Error) {
	b = &beat{draft: g.draft(), req: req, plan: g.plan, statuses: []status{}}
	if err = cmp.Or(b.admit(req), b.adoptTopology(req)); err != nil {
		return nil, err
	}
	if image := g.seat.Image(); b.plan == nil || b.plan.revision != image.Revision() {
		b.plan, err = newPlan(b.topology, image)
	}
	if b.plan.isReady() {
		err = b.plan.checkOwned(claimedIn(req))
	}
	return b, err
}

func (b *beat) finish(from groups.Caller, resp *kmsg.StreamsGroupHeartbeatResponse) (refusal int16) {
	g, id := b.g, b.req.MemberID
	delays := len(g.sessions) == 0 && g.gathering == nil && g.setting("streams.initial.rebalance.delay.ms").Int() > 0
	was, old := b.profiles.Get(id), b.holdings.Get(id)
	g.notePositions(b.req)
	b.survey(b.hear(from))
	b.pursue(from, delays || g.gathering != nil)
	g.plan = b.plan
	g.heedShutdown(b.req)
	shutdownBy := g.shutdownBy // storing may clear it
	reassigned := !b.holdings.Get(id).assigned.equal(old.assigned)
	if refusal = b.tellEndpoints(resp, was.endpoint, reassigned); refusal == code.None {
		refusal = b.store()
	}
	if g.sessions[id] != nil {
		b.renew(from, refusal == code.None && !b.holdings.Get(id).equal(old))
	} else {
		delete(g.positions, id) // its join has failed
	}
	if refusal == code.None && delays {
		g.gather()
	}
	b.answer(resp, reassigned, shutdownBy)
	return refusal
}

func (b *beat) report(s *status) {
	if s != nil {
		b.statuses = append(b.statuses, *s)
	}
}

// hear stores the member's profile, and says why that calls for a new epoch, if it does.
func (b *beat) hear(from groups.Caller) (cause string) {
	id := b.req.MemberID
	old, known := b.profiles.Get(id), b.Has(id)
	p := profileAfter(old, b.req)
	p.clientID, p.host = from.ClientID, from.StoredHost()
	if p.topologyEpoch < b.topology.Epoch {
		b.report(statusf(staleTopology, "the member's topology has the epoch %d, and the group's %d",
			p.topologyEpoch, b.topology.Epoch))
	}
	if known && reflect.DeepEqual(p, old) {
		return ""
	}
	b.put(profileKey, id, &p)
	switch {
	case !known:
		b.put(holdingKey, id, &holding{progress: settled})
		return id + " joins"
	case b.req.InstanceID != nil && p.topologyEpoch == old.topologyEpoch && p.process == old.process &&
		reflect.DeepEqual(p.rack, old.rack) && slices.Equal(p.tags, old.tags):
		return "" // a static member may come back from anywhere
	}
	return id + " has changed"
}

// profileAfter returns the profile after a heartbeat, which leaves out what has not changed.
func profileAfter(p profile, req *heartbeat) profile {
	p.instanceID, p.rack = cmp.Or(req.InstanceID, p.instanceID), cmp.Or(req.RackID, p.rack)
	p.process = *cmp.Or(req.ProcessID, &p.process)
	if req.RebalanceTimeoutMillis != -1 {
		p.rebalanceMillis = req.RebalanceTimeoutMillis
	}
	if req.MemberEpoch == joinEpoch {
		p.topologyEpoch, p.endpoint = req.Topology.Epoch, nil
	}
	if e := req.UserEndpoint; e != nil {
		p.endpoint = &kmsg.Endpoint{Host: e.Host, Port: e.Port}
	}
	if req.ClientTags != nil {
		tags := map[string]string{}
		for _, tag := range req.ClientTags {
			tags[tag.Key] = tag.Value
		}
		p.tags = nil
		for _, key := range slices.Sorted(maps.Keys(tags)) {
			p.tags = append(p.tags, pair{key, tags[key]})
		}
	}
	return p
}

// survey raises the epoch for a cause, or if the topics or the settings have changed.
func (b *beat) survey(cause string) {
	now := version{topicsHash: b.plan.topicsHash, validated: notValidated}
	if b.plan.isReady() {
		now.validated = b.topology.Epoch
	}
	now.settings = []pair{{"num.standby.replicas", string(b.g.setting(standbysSetting))}}
	if tags := b.g.setting(tagsSetting).List(); len(tags) > 0 {
		now.settings = append(now.settings, pair{"rack.aware.assignment.tags", strings.Join(tags, ",")})
	}
	switch {
	case cause != "":
	case now.topicsHash != b.version.topicsHash || now.validated != b.version.validated:
		cause = "its topics have changed"
	case !slices.Equal(now.settings, b.version.settings):
		cause = "its settings have changed"
	default:
		return
	}
	if b.raiseEpoch(now, cause); !b.plan.isReady() {
		b.note("is not ready: " + b.plan.problem.StatusDetail)
	}
}

// pursue moves the group towards a new target, and the member towards its part of that.
func (b *beat) pursue(from groups.Caller, gathering bool) {
	id := b.req.MemberID
	var target assignment
	if gathering {
		b.report(statusf(assignmentDelayed, "the first assignment waits for streams.initial.rebalance.delay.ms"))
	} else {
		b.report(b.retarget(b.plan, from))
		target = b.targets.Get(id)
	}
	if next := b.step(id, &b.g.draft().tally, target, ownedIn(b.req)); !next.equal(b.holdings.Get(id)) {
		b.put(holdingKey, id, &next)
	}
}

func (b *beat) renew(from groups.Caller, holdingChanged bool) {
	id := b.req.MemberID
	b.g.sessions[id].HeardFrom(from)
	if b.g.renewSession(id); holdingChanged {
		b.g.watchRevocation(id)
	}
}

func (g *group) notePositions(req *heartbeat) {
	p := g.positions[req.MemberID]
	if req.TaskOffsets != nil {
		p.offsets = req.TaskOffsets
	}
	if req.TaskEndOffsets != nil {
		p.endOffsets = req.TaskEndOffsets
	}
	if g.positions == nil {
		g.positions = map[string]positions{}
	}
	g.positions[req.MemberID] = p
}

func (b *beat) answer(resp *kmsg.StreamsGroupHeartbeatResponse, reassigned bool, shutdownBy string) {
	g, p, h := b.g, b.profiles.Get(b.req.MemberID), b.holdings.Get(b.req.MemberID)
	resp.MemberEpoch = h.epoch
	resp.HeartbeatIntervalMillis = int32(g.setting("streams.heartbeat.interval.ms").Int())
	resp.TaskOffsetIntervalMillis = int32(g.setting("streams.task.offset.interval.ms").Int())
	resp.AcceptableRecoveryLag = g.setting("streams.acceptable.recovery.lag").Int()
	if reassigned || b.req.MemberEpoch == joinEpoch {
		a := h.assigned.described()
		resp.ActiveTasks, resp.StandbyTasks, resp.WarmupTasks = a.ActiveTasks, a.StandbyTasks, a.WarmupTasks
	}
	if b.report(b.plan.problem); shutdownBy != "" {
		b.report(statusf(shutdownApplication, "the member %.255s has asked the application to shut down", shutdownBy))
	}
	untagged := slices.DeleteFunc(g.setting(tagsSetting).List(), func(key string) bool {
		return slices.ContainsFunc(p.tags, func(tag pair) bool { return tag.key == key })
	})
	if len(untagged) > 0 && b.req.Version >= 1 {
		b.report(statusf(missingClientTags, "the member lacks client tags of %s: %s", tagsSetting, abridge(untagged)))
	}
	resp.Status = b.statuses
}
