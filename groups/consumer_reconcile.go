package groups

import (
	"maps"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/consumergroup"
)

// reconcile takes a member one step towards its target. It first gives up what it must, and only
// then enters the target's epoch, and gets those of its partitions that nobody else holds.
func (d *draft) reconcile(id string, owned assignor.Set, resubscribes bool) {
	h := d.Holdings.Get(id)
	stillOwns := func(s assignor.Set) bool { return len(s) > 0 && (owned == nil || owned.Overlaps(s)) }
	stays := h.Progress == consumergroup.Revoking && stillOwns(h.Revoking) ||
		h.Progress == consumergroup.Settled && h.Epoch == d.TargetVersion.Epoch
	if stays && !resubscribes {
		return
	}
	wanted := d.wants(id)
	subscribed := func(p assignor.Partition) bool { return wanted[p.Topic] }
	next := consumergroup.Holding{Epoch: h.Epoch, PreviousEpoch: h.Epoch, Progress: consumergroup.Revoking}
	if stays { // it only loses the topics that it no longer wants
		next.Assigned, next.Revoking = h.Assigned.Split(subscribed)
		if len(next.Revoking) == 0 && (len(h.Revoking) > 0 || len(d.Subscribed(id)) > 0) {
			return
		}
		if maps.Copy(next.Revoking, h.Revoking); !stillOwns(next.Revoking) {
			next.Progress, next.Revoking = consumergroup.Settled, nil
		}
	} else {
		goal, _ := d.goal(id).Split(subscribed)
		if next.Assigned, next.Revoking = h.Assigned.Split(goal.Has); !stillOwns(next.Revoking) {
			taken := d.HeldByOthers(id, goal)
			maps.Copy(taken, d.displaced.held)
			next.Advance(d.TargetVersion.Epoch, goal, taken)
		}
	}
	if !next.Equal(h) {
		d.put(consumergroup.HoldingKey, id, &next)
	}
}

// goal is a member's target. Kafka looks a static member's up by its instance id, so one that has only
// just given that finds none, unless the target is new too.
func (d *draft) goal(id string) assignor.Set {
	before, instanceID := d.g.state(), d.Profiles.Get(id).InstanceID
	if before != nil && instanceID != nil && before.TargetVersion == d.TargetVersion {
		if _, known := before.Static(instanceID); !known {
			return nil
		}
	}
	return d.Targets.Get(id).Set
}
