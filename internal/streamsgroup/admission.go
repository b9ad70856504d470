package streamsgroup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

// The member epochs that have a meaning of their own.
const (
	joinEpoch  = 0
	leaveEpoch = -1
	awayEpoch  = -2 // a static member leaves, and keeps its place
)

// CheckHeartbeat refuses a heartbeat that no group could take. Any broker does so.
func CheckHeartbeat(req *kmsg.StreamsGroupHeartbeatRequest) *code.Error {
	if err := CheckTopics(req); err != nil {
		return err
	}
	if fault := faultIn(req); fault != "" {
		return code.Errorf(code.InvalidRequest, "%s", fault)
	}
	for _, sub := range (*topology)(req.Topology).all() {
		for _, t := range sub.StateChangelogTopics {
			if t.NumPartitions != 0 {
				return code.Errorf(code.StreamsInvalidTopology,
					"the changelog %s has a partition count, which only the broker may choose", t.Topic)
			}
		}
	}
	return nil
}

func faultIn(req *heartbeat) string {
	blank := func(s *string) bool { return s != nil && strings.TrimSpace(*s) == "" }
	hasPattern := func(sub subtopology) bool { return len(sub.SourceTopicRegex) > 0 }
	joins, tells := req.MemberEpoch == joinEpoch, req.ActiveTasks != nil
	switch {
	case slices.ContainsFunc((*topology)(req.Topology).all(), hasPattern):
		return "a streams group cannot subscribe by regular expression"
	case blank(&req.MemberID) || blank(&req.Group) || blank(req.InstanceID) || blank(req.RackID):
		return "the member id, group, instance id or rack is empty"
	case joins && req.RebalanceTimeoutMillis == -1:
		return "a join needs a rebalance timeout"
	case tells != (req.StandbyTasks != nil) || tells != (req.WarmupTasks != nil):
		return "a heartbeat needs all three lists of tasks, or none"
	case joins && (!tells || len(claimedIn(req)) > 0):
		return "a join needs three empty lists of tasks"
	case joins != (req.Topology != nil):
		return "a join needs a topology, and no other heartbeat may have one"
	case req.MemberEpoch == awayEpoch && req.InstanceID == nil:
		return "the member epoch -2 needs an instance id"
	case req.MemberEpoch < awayEpoch:
		return "the member epoch is below -2"
	}
	return ""
}

func claimedIn(req *heartbeat) []kmsg.TaskIDs {
	return slices.Concat(req.ActiveTasks, req.StandbyTasks, req.WarmupTasks)
}

// ownedIn returns nil if the heartbeat does not say what its member owns.
func ownedIn(req *heartbeat) *assignment {
	if req.ActiveTasks == nil {
		return nil
	}
	return &assignment{tasksIn(req.ActiveTasks), tasksIn(req.StandbyTasks)}
}

// find returns the group of a heartbeat. A join makes it, in place of an empty classic group too.
func find(c *groups.Coordinator, req *heartbeat) (*group, *code.Error) {
	seat, taken := c.SeatOverClassic(Type, req.Group)
	switch {
	case taken:
		return nil, code.Errorf(code.GroupIDNotFound, "the group %.255q is not a streams group", req.Group)
	case req.MemberEpoch != joinEpoch && !seat.Exists():
		return nil, errNoGroup(req.Group)
	}
	return seat.Guest.(*group), nil
}

func errNoGroup(id string) *code.Error {
	return code.Errorf(code.GroupIDNotFound, "there is no streams group %.255q", id)
}

// identify checks that the sender is a member, and has the instance id if it gives one.
func (s *state) identify(req *heartbeat) *code.Error {
	holder, held := s.Static(req.InstanceID)
	switch {
	case held && holder != req.MemberID:
		return code.Errorf(code.FencedInstanceID, "the member %.255q has the instance id %.255q",
			holder, *req.InstanceID)
	case !held && req.InstanceID != nil:
		return code.Errorf(code.UnknownMemberID, "no member has the instance id %.255q", *req.InstanceID)
	case !s.Has(req.MemberID):
		return code.Errorf(code.UnknownMemberID, "the group has no member %.255q", req.MemberID)
	}
	return nil
}

// admit checks that the sender is a member in good standing, or may become one.
func (d *draft) admit(req *heartbeat) *code.Error {
	if req.MemberEpoch != joinEpoch {
		return cmp.Or(d.identify(req), checkEpoch(d.holdings.Get(req.MemberID), req))
	}
	holder, held := d.Static(req.InstanceID)
	switch limit := d.g.seat.Host().Setting("group.streams.max.size").Count(); {
	case held && d.holdings.Get(holder).epoch != awayEpoch:
		return code.Errorf(code.UnreleasedInstanceID, "the member %.255q has the instance id %.255q, and has not left",
			holder, *req.InstanceID)
	case held:
		d.succeed(holder, req.MemberID)
	case d.Size() >= limit && !d.Has(req.MemberID):
		return code.Errorf(code.GroupMaxSizeReached, "the group is full: group.streams.max.size is %d", limit)
	}
	return nil
}

// checkEpoch forgives a member that may have missed the answer with its new epoch.
func checkEpoch(h holding, req *heartbeat) *code.Error {
	isOwn := func(claimed []kmsg.TaskIDs, own tasks) bool {
		lists := listsOf(own)
		isForeign := func(c kmsg.TaskIDs) bool { // even if it lists no partition
			return !slices.ContainsFunc(lists, func(l kmsg.TaskIDs) bool { return l.SubtopologyID == c.SubtopologyID })
		}
		return claimed != nil && tasksIn(claimed).Within(own) && !slices.ContainsFunc(claimed, isForeign)
	}
	if req.MemberEpoch == h.epoch || req.MemberEpoch < h.epoch && req.MemberEpoch == h.previousEpoch &&
		isOwn(req.ActiveTasks, h.assigned.active) && isOwn(req.StandbyTasks, h.assigned.standby) &&
		len(req.WarmupTasks) == 0 {
		return nil
	}
	return code.Errorf(code.FencedMemberEpoch,
		"the member's epoch is %d, not %d: it must give up its tasks and join again", h.epoch, req.MemberEpoch)
}

// adoptTopology takes that of the first member. A group never gets another, but a member may have an older one.
func (d *draft) adoptTopology(req *heartbeat) *code.Error {
	switch {
	case req.Topology == nil && d.topology == nil:
		return code.Errorf(code.FencedMemberEpoch, "the group has lost its topology: the member must join again")
	case req.Topology == nil:
	case d.topology == nil:
		d.put(topologyKey, "", topologyIn(req))
	case req.Topology.Epoch >= d.topology.Epoch && !d.topology.equal(topologyIn(req)):
		return code.Errorf(code.InvalidRequest,
			"the group has another topology, which cannot be changed: delete the group, or use another application.id")
	}
	return nil
}
