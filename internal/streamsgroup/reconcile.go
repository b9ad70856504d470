package streamsgroup

import "maps"

// step takes a member towards its target. It first gives up what it must, and only then enters the target's
// epoch, and gets those of its tasks that are free. An owned of nil says nothing. before is the tally
// without this heartbeat, where the tasks of a member that comes back in another process are still in its old one.
func (s *state) step(id string, before *tally, target assignment, owned *assignment) holding {
	h := s.holdings.Get(id)
	stillOwns := func(a assignment) bool { return !a.isEmpty() && (owned == nil || owned.overlaps(a)) }
	if s.isReconciled(id) || h.progress == revoking && stillOwns(h.revoking) {
		return h
	}
	var kept, lost assignment
	kept.active, lost.active = h.assigned.active.Split(target.active.Has)
	// A standby that is to become active stays until it can, so that its state stays warm.
	kept.standby, lost.standby = h.assigned.standby.Split(target.active.With(target.standby).Has)
	free, blocked := s.claims(id, before, target, kept)
	// In the same way an active task becomes a standby at once.
	demoted, _ := free.standby.Split(lost.active.Has)
	maps.Copy(kept.standby, demoted)

	next := holding{epoch: h.epoch, previousEpoch: h.epoch, progress: revoking, assigned: kept, revoking: lost}
	if stillOwns(lost) {
		if h.progress == revoking {
			next.epoch++ // a second round
		}
		return next
	}
	next.epoch, next.progress, next.revoking = s.targetVersion.epoch, settled, assignment{}
	if blocked {
		next.progress = waiting
	}
	for t := range free.active {
		kept.active[t] = next.epoch
		delete(kept.standby, t)
	}
	maps.Copy(kept.standby, free.standby)
	return next
}

// claims returns the tasks of a target that a member lacks and may take now, and whether it must wait for others.
// A task is active in one place, and the members of a process share one copy of its state.
func (s *state) claims(id string, before *tally, target, kept assignment) (free assignment, blocked bool) {
	own, process := s.holdings.Get(id).assigned, s.profiles.Get(id).process
	_, active := target.active.Split(kept.active.Has)
	_, standby := target.standby.Split(kept.standby.Has)
	_, free.active = active.Split(func(t task) bool {
		return before.running.Has(t) || before.standing.Has(taskIn{t, process}) && !own.standby.Has(t)
	})
	_, free.standby = standby.Split(func(t task) bool {
		runsIn, runs := before.running.Lookup(t)
		return runs && runsIn == process && !own.active.Has(t) || before.standing.Has(taskIn{t, process})
	})
	return free, len(free.active) < len(active) || len(free.standby) < len(standby)
}
