package groups

import "maps"

// reconcile takes a member one step towards its target. It first gives up what it must, and only
// then enters the target's epoch, and gets those of its partitions that nobody else holds.
func (d *draft) reconcile(id string, owned share, resubscribes bool) {
	h := d.holdings[id]
	stillOwns := func(s share) bool { return len(s) > 0 && (owned == nil || owned.overlaps(s)) }
	stays := h.progress == revoking && stillOwns(h.revoking) || h.progress == settled && h.epoch == d.targetVersion.epoch
	if stays && !resubscribes {
		return
	}
	wanted := d.wants(id)
	subscribed := func(p partitionID) bool { return wanted[p.topic] }
	next := holding{epoch: h.epoch, previousEpoch: h.epoch, progress: revoking}
	if stays { // it only loses the topics that it no longer wants
		next.assigned, next.revoking = h.assigned.split(subscribed)
		if len(next.revoking) == 0 && (len(h.revoking) > 0 || len(d.subscribed(id)) > 0) {
			return
		}
		if maps.Copy(next.revoking, h.revoking); !stillOwns(next.revoking) {
			next.progress, next.revoking = settled, nil
		}
	} else {
		goal, _ := d.goal(id).split(subscribed)
		if next.assigned, next.revoking = h.assigned.split(goal.has); !stillOwns(next.revoking) {
			taken := d.heldByOthers(id)
			maps.Copy(taken, d.displaced.held)
			next.advance(d.targetVersion.epoch, goal, taken)
		}
	}
	if !next.equal(h) {
		d.put(holdingKey, id, &next)
	}
}

// goal is a member's target. Kafka looks a static member's up by its instance id, so one that has only
// just given that finds none, unless the target is new too.
func (d *draft) goal(id string) share {
	if before, instanceID := d.g.state(), d.profiles[id].instanceID; before != nil && instanceID != nil && before.targetVersion == d.targetVersion {
		if _, known := before.static(instanceID); !known {
			return nil
		}
	}
	return d.targets[id].share
}

func (h *holding) advance(epoch int32, goal, taken share) {
	h.epoch, h.progress, h.revoking = epoch, settled, nil
	for p := range goal {
		switch {
		case h.assigned.has(p):
		case taken.has(p):
			h.progress = awaiting
		default:
			h.assigned[p] = epoch
		}
	}
}

func (h holding) equal(other holding) bool {
	return h.epoch == other.epoch && h.previousEpoch == other.previousEpoch && h.progress == other.progress &&
		maps.Equal(h.assigned, other.assigned) && maps.Equal(h.revoking, other.revoking)
}
