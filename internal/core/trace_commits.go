package core

import (
	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/trace"
)

// traceCommits makes the trace follow a coordinator that has loaded, in place of the one before it.
func (h *groupHost) traceCommits() {
	c := h.part.proc.cluster
	source := c.trace.FollowCoordinator(h.part.key.topicID, h.part.key.index, h.part.state.LeaderEpoch)
	if source == nil {
		return
	}
	if h.groups != nil {
		h.groups.Watch(func(group string, p groups.Partition, value groups.Offset) {
			var commit trace.Commit
			if value != nil {
				commit = trace.Commit{Offset: value.Offset, Exists: true}
			}
			source.Set(c.Now(), trace.Progress{Group: group, Partition: trace.Partition{Topic: p.Topic, Index: p.Index}}, commit)
		})
	}
	source.Loaded(c.Now())
}
